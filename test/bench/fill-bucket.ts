/* fill-bucket.ts URL COUNT. It is a process of its own, so that the AWS SDK sees MinIO's settings and not the user's. */
import { parseLocation } from '../../src/archive/location.ts';
import { S3Store } from '../../src/archive/stores/s3.ts';
import { fill } from './records.ts';

const [url, count] = process.argv.slice(2);
const { bucket, prefix } = parseLocation(url);
await fill(new S3Store(url, bucket, prefix), Number(count));
