import { ArchiveWriter } from '../../src/archive/writer.ts';
import { Manager } from '../../src/controller/manager.ts';
import { protectNamespaces } from '../../src/policy/evaluate/scope.ts';
import { Client } from '../../src/kube/client.ts';
import { Globs } from '../../src/policy/glob.ts';
import { Metrics } from '../../src/runtime/metrics.ts';
import { MemoryArchive } from './archive.ts';

const ignore = () => {};
const log = { error: ignore, warn: ignore, info: ignore, debug: ignore };

const namespace = 'kubesweep-system';
export const protectedNamespaces = protectNamespaces(namespace, []);
const settings = { namespace, dryRun: false, maxDeletesPerSecond: 100, protectedNamespaces, restoreFlags: [] };

/** The real controller, always leading, over a transport and an archive in memory. */
export function startManager(transport, store = new MemoryArchive(), { hasTeams, metrics = new Metrics() } = {}) {
  const client = new Client(transport);
  const archive = new ArchiveWriter(store, client.clock);
  const tenants = hasTeams ? { channelHosts: new Globs([]) } : undefined;
  return new Manager({ client, settings: { ...settings, tenants }, log, metrics, archive }, () => true);
}
