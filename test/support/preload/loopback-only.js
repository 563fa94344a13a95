/* For `node --import`: a look-up of a name, or a connection to anything but loopback, is not made. Exit code 99. */
import dns from 'node:dns';
import { syncBuiltinESMExports } from 'node:module';
import { Socket } from 'node:net';

const { connect } = Socket.prototype;

Socket.prototype.connect = function (...args) {
  const [{ host }] = args.flat();
  return host === '127.0.0.1' ? connect.apply(this, args) : process.exit(99);
};
dns.lookup = dns.promises.lookup = () => process.exit(99);
syncBuiltinESMExports();
