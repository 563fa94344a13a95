import { nodePrograms } from './node/requirements.ts';
import { EVERY_PROGRAM, programs } from './programs.ts';

try {
  const { dir } = await (process.argv[2] === 'node' ? nodePrograms() : programs(EVERY_PROGRAM));
  console.log(dir);
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
}
