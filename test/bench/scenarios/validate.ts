import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { times } from '../../support/isolation.ts';
import { program } from '../../support/kubesweep.ts';
import { temporaryFolder } from '../../support/processes.ts';
import { measureRun } from '../proc.ts';
import { figure, rounds, row } from '../row.ts';
import { quick } from '../size.ts';

const COUNT = quick ? 500 : 20_000;
/** At the full count, the file is just below the limit of 4 MiB. */
const BYTES_EACH = 209;
const ZONES = ['Europe/Berlin', 'America/Chicago', 'Asia/Tokyo', 'Africa/Lagos', 'Pacific/Fiji'];

const FIELDS = {
  timeZone: (index) => `schedule: ${index % 60} 3 * * *, timeZone: ${ZONES[index % ZONES.length]}`,
  where: (index) => `where: object.metadata.name == "p-${index}"`,
};

function documentWith(fields, index) {
  const spec = `{targets: [{apiVersion: v1, kind: Pod}], namespaces: [ci], ttl: 1d, ${fields}}`;
  const text = `---\napiVersion: kubesweep.io/v1\nkind: CleanupPolicy\nmetadata: {name: p-${index}}\nspec: ${spec}`;
  assert(text.length < BYTES_EACH, text);
  return `${text.padEnd(BYTES_EACH - 1)}\n`;
}

/** A refusal at a stated limit is held to the same targets, and its rows say that it was one. */
export async function validate() {
  const file = join(temporaryFolder('kubesweep-bench-').path, 'policies.yaml');
  const rows = [];
  for (const [field, fieldsOf] of Object.entries(FIELDS)) {
    writeFileSync(file, times(COUNT, (index) => documentWith(fieldsOf(index), index)).join(''));
    const { seconds, peak, code } = await rounds(async () => {
      const run = await measureRun([program, 'validate', '-f', file], { codes: [0, 1] });
      assert.match(run.output, run.code === 0 ? new RegExp(`p-${COUNT - 1}: valid`) : /limit of [\d,]+ policies/);
      return run;
    });
    const what = `validate, ${figure(COUNT)} policies with a ${field} each${code[0] === 0 ? '' : ', refused'}`;
    rows.push(
      row(`${what}: time`, seconds, 's', { atMost: 5 }),
      row(`${what}: peak RSS`, peak, 'MiB', { atMost: 200 }),
    );
  }
  return rows;
}
