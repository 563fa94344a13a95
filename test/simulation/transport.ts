import { EventEmitter } from 'node:events';
import { ApiError, ConnectionCut, Withdrawn } from '../../src/kube/errors.ts';
import { addressOf, failure } from './server.ts';

const LATENCY = 4;
const DEFAULT_TIMEOUT = 40_000;

/**
 * One process's connection to a MemoryServer. A call passes through the events `sent`, `arriving`, `served`,
 * `answered` and `ended`, as far as it gets. `told` gives a watch, the resourceVersion that it has reached, and the event
 * if there is one.
 *
 * `faultFor(call)` may give waits in milliseconds before the connection is ready (`connect`), on the way there
 * (`request`) and on the way back (`reply`); a leg on which the connection breaks (`cut`); an error (`status`); or by how much
 * the reply's `Date` is wrong (`misdatedBy`).
 */
export class MemoryTransport extends EventEmitter {
  /** The watches that the process is waiting on. */
  watches = new Set();
  #alive = true;

  constructor(server, clock, faultFor = () => undefined) {
    super();
    Object.assign(this, { server, clock, faultFor });
  }

  exchange(request) {
    return new Promise((resolve, reject) => {
      const { signal, verb, timeout = DEFAULT_TIMEOUT } = request;
      if (signal?.aborted) return reject(new ApiError(0, 'aborted'));
      const call = { request, address: addressOf(request), calledAt: this.clock.now, open: true, heldUntil: 0 };
      const abort = () => call.end(new ApiError(0, 'aborted'));
      const timer = this.clock.after(timeout, () => call.end(new ApiError(0, `no answer within ${timeout / 1000} s`)));
      call.end = (outcome) => {
        if (!call.open) return;
        call.open = false;
        call.hangUp?.();
        this.clock.cancel(timer);
        this.watches.delete(call);
        signal?.removeEventListener('abort', abort);
        this.emit('ended', call);
        if (this.#alive) (outcome instanceof Error ? reject : resolve)(outcome);
      };
      signal?.addEventListener('abort', abort);
      if (verb === 'watch') this.watches.add(call);
      call.fault = this.faultFor(call);
      this.clock.after(call.fault?.connect ?? 0, () => this.#send(call));
    });
  }

  /** The process is gone. What it has sent still arrives. */
  kill() {
    this.#alive = false;
    for (const call of this.watches) call.end();
  }

  /** Holds back all that a watch has yet to say. */
  stall(call, milliseconds) {
    call.heldUntil = Math.max(call.heldUntil, this.clock.now + milliseconds);
  }

  cut(call) {
    call.end(call.head ? new ConnectionCut(0, 'the connection was cut') : new ApiError(0, 'socket hang up'));
  }

  /** Ends a watch as the server does when it has fallen too far behind. */
  expire(call) {
    if (call.hangUp) this.#event(call, { type: 'ERROR', object: failure(410, 'too old resource version').body });
  }

  #send(call) {
    if (!call.open || !this.#alive) return;
    if (call.request.permitted?.() === false) return call.end(new Withdrawn());
    this.emit('sent', call);
    const { cut, request: wait = 0 } = call.fault ?? {};
    this.clock.after(LATENCY + wait, () => (cut === 'request' ? this.cut(call) : this.#serve(call)));
  }

  #serve(call) {
    const { request, address, fault: { status, cut, reply: wait = 0, misdatedBy = 0 } = {} } = call;
    const date = new Date(this.clock.now + misdatedBy).toUTCString();
    this.stall(call, wait);
    const opens = request.verb === 'watch' && !status && this.server.rights.allows(request, address);
    if (opens) return cut ? this.cut(call) : this.#watch(call, date);

    this.emit('arriving', call);
    const { body, ...head } = status ? failure(status, `injected ${status}`) : this.server.answer(request, address);
    Object.assign(call, { status: head.status, body });
    this.emit('served', call);
    const reply = { ...head, date, retryAfter: status === 429 ? '1' : undefined, body: JSON.stringify(body) ?? '' };
    this.#deliver(call, () => {
      if (cut) return this.cut(call);
      this.emit('answered', call);
      request.onHead?.(reply);
      call.end(reply);
    });
  }

  #watch(call, date) {
    const { request, address } = call;
    if (!call.open) return;
    this.#deliver(call, () => {
      call.head = { status: 200, date };
      this.emit('told', call, Number(address.query.resourceVersion));
      request.onHead?.(call.head);
    });
    const stop = this.server.watch(request, address, (event) => this.#event(call, event));
    const timer = this.clock.after(address.query.timeoutSeconds * 1000, () => this.#finish(call));
    call.hangUp = () => {
      stop?.();
      this.clock.cancel(timer);
    };
  }

  #event(call, event) {
    this.#deliver(call, () => {
      if (event.type !== 'ERROR') {
        this.emit('told', call, Number(event.object.metadata.resourceVersion), event);
      }
      try {
        call.request.onLine(JSON.stringify(event));
      } catch (error) {
        // Anything else is a bug, which a relist would hide.
        if (!(error instanceof ApiError)) throw error;
        call.end(error);
      }
    });
    if (event.type === 'ERROR') this.#finish(call);
  }

  #finish(call) {
    call.hangUp?.();
    this.#deliver(call, () => call.end({ ...call.head, body: '' }));
  }

  #deliver(call, receive) {
    const at = Math.max(this.clock.now + LATENCY, call.heldUntil);
    if (at < Infinity) this.clock.after(at - this.clock.now, () => call.open && this.#alive && receive());
  }
}
