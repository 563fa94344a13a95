/** The candidate that `word` is most likely a slip for, if any is near enough. */
export function likeliest(word: string, candidates: readonly string[]): string | undefined {
  if (candidates.includes(word)) return word;
  let best: string | undefined;
  let bestDistance = Math.min(4, Math.floor(word.length / 3) + 1);
  for (const candidate of candidates) {
    if (Math.abs(candidate.length - word.length) >= bestDistance) continue;
    const distance = editDistance(word.toLowerCase(), candidate.toLowerCase());
    if (distance < bestDistance) [best, bestDistance] = [candidate, distance];
  }
  return best;
}

/**
 * The kind that `word` is a slip of one key for, if any. Unrelated kinds have names that are close, such as
 * CronTab and CronJob, and whoever follows a wrong guess deletes the wrong objects.
 */
export function likeliestKind(word: string, candidates: readonly string[]): string | undefined {
  if (candidates.includes(word)) return word;
  const same = candidates.find((candidate) => candidate.toLowerCase() === word.toLowerCase());
  return same ?? candidates.find((candidate) => isSlipFor(word, candidate));
}

function isSlipFor(word: string, kind: string): boolean {
  const [a, b] = [word.toLowerCase(), kind.toLowerCase()];
  const shorter = Math.min(a.length, b.length);
  let [start, end] = [0, 0];
  while (start < shorter && a[start] === b[start]) start++;
  while (start + end < shorter && a.at(-1 - end) === b.at(-1 - end)) end++;
  const [typed, meant] = [word.slice(start, word.length - end), kind.slice(start, kind.length - end)];
  // A first letter, a capital or a digit tells kinds apart: XCluster and Cluster, GKECluster and GCECluster.
  if (start === 0 || /[^a-z]/.test(typed + meant)) return false;
  if (typed.length === 2) return meant === typed.charAt(1) + typed.charAt(0);
  // So does any letter of a short name: Rules and Roles.
  return typed.length < 2 && meant.length < 2 && Math.max(a.length, b.length) > 5;
}

export function editDistance(a: string, b: string): number {
  let above = Array.from({ length: b.length + 1 }, (_, column) => column);
  for (let i = 0; i < a.length; i++) {
    const row = [i + 1];
    for (let j = 0; j < b.length; j++) {
      const replace = (above[j] ?? 0) + (a[i] === b[j] ? 0 : 1);
      row.push(Math.min(replace, (above[j + 1] ?? 0) + 1, (row[j] ?? 0) + 1));
    }
    above = row;
  }
  return above[b.length] ?? 0;
}
