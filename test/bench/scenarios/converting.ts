import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { times } from '../../support/isolation.ts';
import { program } from '../../support/kubesweep.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { measureRun } from '../proc.ts';
import { rounds, row } from '../row.ts';

const RULES = 1000;

/** Each rule is for one team, and their lifetimes are in no order. */
export async function converting() {
  const file = join(temporaryFolder('kubesweep-bench-').path, 'rules.json');
  function convert(count) {
    const rules = times(count, (index) => ({
      id: `team-${index}`,
      resources: ['deployments', 'jobs'],
      jmespath: `metadata.labels.team == 'team-${index}'`,
      ttl: `${1 + ((index * 7) % 30)}d`,
    }));
    writeFileSync(file, JSON.stringify({ rules }));
    return rounds(() => measureRun([program, 'convert', 'kube-janitor', '--rules-file', file]));
  }
  const [few, many] = [await convert(RULES / 10), await convert(RULES)];
  const target = (samples) => ({ baseline: { name: 'a tenth as many', samples }, atMost: 10.5 });
  const kilobytes = ({ bytes }) => bytes.map((count) => count / 1000);
  return [
    row(`convert kube-janitor, ${RULES} rules: time`, many.seconds, 's', target(few.seconds)),
    row(`convert kube-janitor, ${RULES} rules: output`, kilobytes(many), 'KB', target(kilobytes(few))),
  ];
}
