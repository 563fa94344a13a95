/** Returns a function that runs the tasks it is given in order, `count` at a time, and resolves to each one's result. */
export function lanes(count) {
  const waiting = [];
  let free = count;

  return async (task) => {
    if (free > 0) free--;
    else await new Promise((resolve) => waiting.push(resolve));
    try {
      return await task();
    } finally {
      if (waiting.length > 0) waiting.shift()();
      else free++;
    }
  };
}
