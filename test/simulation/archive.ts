import { EventEmitter } from 'node:events';

/** A store in memory. It passes the same contract tests as the real ones. */
export class MemoryArchive {
  name = 'memory';
  isInCluster = true;
  files = new Map();

  async put(path, bytes) {
    this.files.set(path, bytes);
  }

  async get(path) {
    return this.files.get(path);
  }

  async *list(prefix) {
    yield* [...this.files.keys()].filter((path) => path.startsWith(prefix)).sort();
  }

  async remove(path) {
    this.files.delete(path);
  }

  explain(error) {
    return error.message;
  }
}

const LATENCY = 5;

/**
 * One process's connection to a MemoryArchive. A call passes through the events `sent`, `served` and `ended`, as far as it
 * gets. `faultFor(call)` may give waits in milliseconds on the way there (`request`) and back (`reply`), or a leg on which
 * the call `fails`.
 */
export class ArchiveConnection extends EventEmitter {
  name = 'memory';
  isInCluster = true;
  #alive = true;

  constructor(archive, clock, faultFor) {
    super();
    Object.assign(this, { archive, clock, faultFor });
  }

  put(path, bytes, policy) {
    return this.#call({ verb: 'put', path, policy }, (files) => void files.set(path, bytes));
  }

  get(path) {
    return this.#call({ verb: 'get', path }, (files) => files.get(path));
  }

  async *list(path) {
    yield* await this.#call({ verb: 'list', path }, (files) =>
      [...files.keys()].filter((one) => one.startsWith(path)).sort(),
    );
  }

  remove(path) {
    return this.#call({ verb: 'remove', path }, (files) => void files.delete(path));
  }

  explain(error) {
    return error.message;
  }

  /** The process is gone. It writes nothing more, and hears nothing more. */
  kill() {
    this.#alive = false;
  }

  #call(call, act) {
    const after = (wait, next) => this.clock.after(LATENCY + wait, () => this.#alive && next());
    return new Promise((resolve, reject) => {
      if (!this.#alive) return;
      Object.assign(call, { calledAt: this.clock.now, fault: this.faultFor(call) });
      const { request = 0, reply = 0, fails } = call.fault ?? {};
      // What a listener throws must not pass for a fault of the store.
      this.clock.after(0, () => this.emit('sent', call));
      after(request, () => {
        const result = fails === 'request' ? undefined : act(this.archive.files);
        if (fails !== 'request') this.emit('served', call);
        after(reply, () => {
          this.emit('ended', call);
          if (fails) reject(new Error(fails === 'request' ? 'it refuses' : 'the connection was cut'));
          else resolve(result);
        });
      });
    });
  }
}
