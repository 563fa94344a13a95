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
