import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { POLICY_SELECTOR } from '../api/cleanup-policy.ts';
import { toApiError } from '../kube/errors.ts';
import { Election } from '../kube/write/lease.ts';
import { sha256 } from '../runtime/hash.ts';
import type { Observed } from '../runtime/telemetry-server.ts';
import type { Environment } from './cluster-context.ts';
import { Manager } from './manager.ts';

export interface Running extends Observed {
  readonly stop: () => Promise<void>;
}

export function runAlone(environment: Environment): Running {
  const operator = new Manager(environment, () => true);
  return { isReady: () => operator.ready, sample: () => operator.sample(), stop: () => operator.drain() };
}

/**
 * Runs an operator while this process holds the Lease. A leader that cannot renew only stops writing, and goes on if
 * the Lease turns out to be still its own. Once another has held it, it starts from nothing, as a standby.
 */
export function runElected(environment: Environment, namespace: string): Running {
  const { client, log, settings } = environment;
  const name = leaseName(settings.policySelector);
  const identity = `${hostname()}_${randomBytes(6).toString('hex')}`;
  let operator: Manager | undefined;
  let stopping = false;
  let lastFailure: string | undefined;

  const election: Election = new Election(client, {
    ...{ namespace, name, identity },
    annotations: settings.policySelector ? { [POLICY_SELECTOR]: settings.policySelector } : undefined,
    elected() {
      log.info('became the leader', { lease: `${namespace}/${name}`, identity });
      lastFailure = undefined;
      if (stopping) return;
      const own: Manager = new Manager(environment, () => operator === own && election.leading);
      operator = own;
    },
    deposed(holder) {
      log.warn('lost the Lease; standing by', { holder });
      operator?.stop();
      operator = undefined;
    },
    failed({ message }) {
      if (message !== lastFailure) {
        log.error('cannot read or renew the Lease', { lease: `${namespace}/${name}`, reason: message });
      }
      lastFailure = message;
    },
  });
  const over = new AbortController();
  const campaign = election.run(over.signal);

  return {
    isReady: () => operator?.ready ?? election.informed,
    sample: () => operator?.sample(),
    async stop() {
      stopping = true;
      await operator?.drain();
      over.abort();
      await campaign;
      await election
        .resign()
        .catch((error: unknown) => log.warn('cannot give up the Lease', { reason: toApiError(error).message }));
    },
  };
}

/** Each shard has a Lease of its own. */
function leaseName(policySelector: string | undefined): string {
  if (!policySelector) return 'kubesweep';
  return `kubesweep-${sha256(policySelector.replace(/\s/g, '')).slice(0, 10)}`;
}
