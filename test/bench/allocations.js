/* Preloaded into a program. At each SIGUSR2 it prints how many bytes of heap the program has allocated so far. */
import { GCProfiler, getHeapStatistics } from 'node:v8';

const profiler = new GCProfiler();
let collected = 0;
profiler.start();

process.on('SIGUSR2', () => {
  for (const { beforeGC, afterGC } of profiler.stop().statistics) {
    collected += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
  }
  profiler.start();
  console.log(JSON.stringify({ allocated: collected + getHeapStatistics().used_heap_size }));
});
