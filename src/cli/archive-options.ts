import { existsSync } from 'node:fs';
import { InvalidArgumentError, Option, type Command } from 'commander';
import type { Cipher } from '../archive/format.ts';
import { decryptorFor } from '../archive/keys.ts';
import { openStore, parseLocation, type Location } from '../archive/location.ts';
import { ArchiveReader } from '../archive/reader.ts';
import type { Client } from '../kube/client.ts';
import { Failure } from './failure.ts';
import { HOME_NAMESPACE, operatorNamespaceOption } from './namespace-options.ts';
import { shellWord } from './terminal.ts';
import { displayName, readText } from './yaml-file.ts';

export interface ArchiveOptions {
  readonly archive?: Location;
  readonly operatorNamespace?: string;
  readonly identity?: string;
}

export function archiveOption(): Option {
  const description = "where records are: s3://BUCKET/PREFIX or file:///PATH (default: the operator's Secrets)";
  return new Option('--archive <url>', description).argParser((text) => {
    const location = parseLocation(text.trim());
    if (!location) throw new InvalidArgumentError('Give s3://BUCKET/PREFIX, or file:///PATH with an absolute path.');
    return location;
  });
}

export function withArchiveOptions(command: Command): Command {
  return command
    .addOption(archiveOption())
    .addOption(operatorNamespaceOption('which holds the default archive'))
    .option('--identity <file>', 'the age key that opens encrypted records');
}

export async function openReader(client: Client, options: ArchiveOptions): Promise<ArchiveReader> {
  // To the operator a folder that is missing is an empty one, but here it is more likely a slip.
  if (options.archive?.is === 'folder' && !existsSync(options.archive.path)) {
    throw new Failure(`there is no folder ${options.archive.path}. The operator makes it with its first record`);
  }
  const decrypt = options.identity === undefined ? undefined : await decryptorFrom(options.identity);
  return new ArchiveReader(
    await openStore(options.archive, client, options.operatorNamespace ?? HOME_NAMESPACE),
    decrypt,
  );
}

/** What `restore` must be given for a record that lies there. */
export function restoreFlags(
  { archive, operatorNamespace = HOME_NAMESPACE, identity }: ArchiveOptions,
  isEncrypted: boolean,
) {
  return [
    ...(archive ? ['--archive', shellWord(archive.url)] : []),
    ...(!archive && operatorNamespace !== HOME_NAMESPACE ? ['--operator-namespace', operatorNamespace] : []),
    ...(isEncrypted ? ['--identity', identity === undefined ? 'KEY_FILE' : shellWord(identity)] : []),
  ];
}

export function otherArchiveHint({ archive }: ArchiveOptions): string {
  return archive ? '' : ' If the operator has --archive, or a namespace of another name, give the same here';
}

async function decryptorFrom(path: string): Promise<Cipher> {
  const lines = (await readText(path)).split(/[\r\n]+/).map((line) => line.trim());
  const keys = lines.filter((line) => line !== '' && !line.startsWith('#'));
  const refuse = (cause: string) => new Failure(`${displayName(path)}: ${cause}. Give the file that age-keygen wrote`);
  if (keys.length === 0) throw refuse('it holds no key');
  if (keys.some((key) => key.startsWith('age1'))) {
    throw refuse('that is a public key, and only the secret one opens a record');
  }
  const decrypt = await decryptorFor(keys);
  if (!decrypt) throw refuse('it has a line that is not an age secret key, AGE-SECRET-KEY-…');
  return decrypt;
}
