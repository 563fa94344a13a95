import type { V1LeaseSpec } from '@kubernetes/client-node';
import { sleep } from '../../runtime/clock.ts';
import type { Client } from '../client.ts';
import { ApiError, toApiError } from '../errors.ts';
import { get } from '../list.ts';
import { collectionPath, objectPath, type ApiObject, type Resource } from '../resource.ts';
import type { Wire } from '../../api/object.ts';

/* client-go's durations. A leader stops 5 s before anyone else may start. */
const LEASE_SECONDS = 15;
const RENEW_DEADLINE = 10_000;
const RENEW_EVERY = 2000;
const LOOK_EVERY = 1000;
/** After an outage the holder may have been just as cut off. Letting it renew first saves what it has not yet written. */
const HEAD_START = 5000;
const REQUEST_TIMEOUT = 4000;

const LEASES: Resource = { apiVersion: 'coordination.k8s.io/v1', kind: 'Lease', plural: 'leases' };

type LeaseSpec = Wire<V1LeaseSpec>;

interface Lease extends ApiObject {
  readonly metadata: ApiObject['metadata'] & { readonly annotations?: Readonly<Record<string, string>> };
  readonly spec?: LeaseSpec;
}

export interface Candidate {
  readonly namespace: string;
  readonly name: string;
  readonly identity: string;
  /** For whoever reads the Lease. */
  readonly annotations?: Readonly<Record<string, string>>;
  readonly elected: () => void;
  /** Somebody else has held the Lease, so nothing that this process remembers is current. */
  readonly deposed: (holder: string) => void;
  readonly failed: (error: ApiError) => void;
}

/** Leader election on a Lease. Expiry is measured on this process's own monotonic clock, so skew does not matter. */
export class Election {
  /** The Lease has been read: this process is the leader or a standby. */
  informed = false;
  #elected = false;
  #renewedAt = -Infinity;
  #hasJustRenewed = false;
  #lease: Lease | undefined;
  #changedAt = 0;
  #cutOffAt = -Infinity;

  constructor(
    private readonly client: Client,
    private readonly candidate: Candidate,
  ) {}

  /** Asked before every write. It lapses by itself, even in a process that was frozen and has noticed nothing. */
  get leading(): boolean {
    return this.#elected && performance.now() - this.#renewedAt < RENEW_DEADLINE;
  }

  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const wasBlind = this.leading && this.#hasJustRenewed;
      try {
        await this.#campaign(signal);
      } catch (error) {
        const lostRace = error instanceof ApiError && error.status === 409;
        // Somebody has written or deleted it, so this may be the leader no more.
        if (wasBlind && error instanceof ApiError && [404, 409].includes(error.status)) continue;
        if (!lostRace) {
          this.#cutOffAt = performance.now();
          this.candidate.failed(toApiError(error));
        }
      }
      await sleep(this.leading ? RENEW_EVERY : LOOK_EVERY, signal);
    }
  }

  /** Lets a standby start at once. Call it only when `run` has ended and nothing more will be written. */
  async resign(): Promise<void> {
    if (!this.#elected) return;
    this.#elected = false;
    await this.#write({ ...this.#lease?.spec, holderIdentity: '', leaseDurationSeconds: 1 });
  }

  async #campaign(signal: AbortSignal): Promise<void> {
    const { identity } = this.candidate;
    // The leader has the version that it wrote, and a write to any other fails.
    if (!this.leading || !this.#hasJustRenewed) await this.#read();
    this.#hasJustRenewed = false;
    const spec = this.#lease?.spec ?? {};
    const { holderIdentity: holder = '', leaseDurationSeconds = LEASE_SECONDS, leaseTransitions = -1 } = spec;
    if (holder !== identity && this.#elected) {
      this.#elected = false;
      this.candidate.deposed(holder);
    }
    const freeAt = Math.max(this.#changedAt + leaseDurationSeconds * 1000, this.#cutOffAt + HEAD_START);
    const taken = holder !== '' && holder !== identity && performance.now() < freeAt;
    if (taken || signal.aborted) return;

    const sentAt = performance.now();
    const now = new Date(this.client.clock.now()).toISOString().replace('Z', '000Z');
    const takeover = holder !== identity && { acquireTime: now, leaseTransitions: leaseTransitions + 1 };
    await this.#write({
      ...spec,
      ...takeover,
      holderIdentity: identity,
      leaseDurationSeconds: LEASE_SECONDS,
      renewTime: now,
    });
    this.#renewedAt = sentAt;
    this.#hasJustRenewed = true;
    if (this.#elected) return;
    this.#elected = true;
    this.candidate.elected();
  }

  async #read(): Promise<void> {
    const lease: Lease | undefined = await get(this.client, LEASES, this.candidate, REQUEST_TIMEOUT);
    this.informed = true;
    if (!lease && this.#lease) {
      // A deleted Lease says nothing of its holder, who may still be at work. Its last state must run out first.
      this.#lease = { ...this.#lease, metadata: { name: this.candidate.name } };
      return;
    }
    if (lease?.metadata.resourceVersion !== this.#lease?.metadata.resourceVersion) this.#changedAt = performance.now();
    this.#lease = lease;
  }

  async #write(spec: LeaseSpec): Promise<void> {
    const { namespace, name, annotations } = this.candidate;
    const stored: Lease['metadata'] = this.#lease?.metadata ?? { name };
    const metadata = annotations ? { ...stored, annotations: { ...stored.annotations, ...annotations } } : stored;
    const body = { apiVersion: LEASES.apiVersion, kind: LEASES.kind, metadata, spec };
    const address = metadata.resourceVersion
      ? ({ verb: 'update', path: objectPath(LEASES, { namespace, name }) } as const)
      : ({ verb: 'create', path: collectionPath(LEASES, namespace) } as const);
    this.#lease = await this.client.json<Lease>({ ...address, body, timeout: REQUEST_TIMEOUT });
  }
}
