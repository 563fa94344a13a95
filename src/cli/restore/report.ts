import { once } from 'node:events';
import { dump, DUMP_SCHEMA, type ScalarTagDefinition } from 'js-yaml';
import { objectName } from '../../api/kind.ts';
import type { Reference } from '../../api/status.ts';
import { isLoss, type Outcome } from '../../archive/restore/outcome.ts';
import { print, warn } from '../terminal.ts';

const INT = DUMP_SCHEMA.tags.find(({ tagName }) => tagName === 'tag:yaml.org,2002:int') as ScalarTagDefinition;
const WITH_BIGINTS = DUMP_SCHEMA.withTags({
  ...INT,
  identify: (value) => typeof value === 'bigint' || INT.identify(value),
});

/** Prints each outcome as it comes, and keeps the losses for the end, where they will be seen. */
export class RestoreReport {
  readonly losses: string[] = [];
  /** The objects that it gave a keep mark. */
  readonly marked: Reference[] = [];
  readonly #counts = new Map<Outcome['result'], number>();
  #written = Promise.resolve();

  constructor(private readonly dryRun: boolean) {}

  add(outcome: Outcome): Promise<void> {
    const { object, result, caveats, manifest } = outcome;
    const what = this.dryRun && result === 'restored' ? 'would be restored' : result;
    const line = `${objectName(object, object)} ${what}${caveats.length > 0 ? ': ' : ''}${caveats.map(({ text }) => text).join('; ')}`;
    this.#counts.set(result, this.count(result) + 1);
    if (outcome.isMarked) this.marked.push(object);
    if (isLoss(outcome)) this.losses.push(line);
    else if (this.dryRun && caveats.length > 0) warn(line);
    return (this.#written = this.#written.then(async () => {
      if (!this.dryRun && !isLoss(outcome)) await print([line]);
      if (manifest) await printManifest({ apiVersion: object.apiVersion, kind: object.kind, ...manifest });
    }));
  }

  count(result: Outcome['result']): number {
    return this.#counts.get(result) ?? 0;
  }

  /** In a dry run, standard output is for the manifests alone. */
  async say(line: string): Promise<void> {
    if (this.dryRun) warn(line);
    else await print([line]);
  }
}

async function printManifest(manifest: object): Promise<void> {
  const yaml = dump(manifest, { schema: WITH_BIGINTS, noRefs: true, lineWidth: -1 });
  if (!process.stdout.write(`---\n${yaml}`)) await once(process.stdout, 'drain');
}
