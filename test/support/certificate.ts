import { generateKeyPairSync, sign, X509Certificate } from 'node:crypto';
import { isIPv4 } from 'node:net';

/* Node reads certificates but cannot make one. These are the few pieces of DER that one needs. */
function der(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = body;
  const size = length < 0x80 ? [length] : length < 0x100 ? [0x81, length] : [0x82, length >> 8, length & 0xff];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}
const sequence = (...parts) => der(0x30, ...parts);
const attribute = (id, text) => der(0x31, sequence(der(0x06, [0x55, 0x04, id]), der(0x0c, text)));
const extension = (id, value) => sequence(der(0x06, [0x55, 0x1d, id]), der(0x04, value));
const utcTime = (time) => der(0x17, new Date(time).toISOString().replace(/^\d\d|[-:T]|\.\d+/g, ''));

const ED25519 = sequence(der(0x06, [0x2b, 0x65, 0x70]));
const COMMON_NAME = 3;
const ORGANIZATION = 10;
const ALTERNATIVE_NAMES = 17;
const BASIC_CONSTRAINTS = 19;
const DAY = 86_400_000;

/** Without an `issuer`, it signs itself. */
function certificate(name, { issuer, extensions } = {}) {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const key = privateKey.export({ type: 'pkcs8', format: 'pem' });
  const signer = issuer ?? { name, key };
  const validity = sequence(utcTime(Date.now() - DAY), utcTime(Date.now() + DAY));
  const serial = der(0x02, [1]);
  const fields = [serial, ED25519, signer.name, validity, name, publicKey.export({ type: 'spki', format: 'der' })];
  const version3 = der(0xa0, der(0x02, [2]));
  const claims = extensions ? sequence(version3, ...fields, der(0xa3, sequence(...extensions))) : sequence(...fields);
  const signed = sequence(claims, ED25519, der(0x03, [0], sign(null, claims, signer.key)));
  return { name, cert: new X509Certificate(signed).toString(), key };
}

/** A self-signed certificate for a Kubernetes user in a group. It serves as its own `--client-ca-file`. */
export function clientCertificate(user, group) {
  return certificate(sequence(attribute(ORGANIZATION, group), attribute(COMMON_NAME, user)));
}

/** A root or, with an issuer, an intermediate. */
export function authority(title, issuer) {
  const extensions = [extension(BASIC_CONSTRAINTS, sequence(der(0x01, [0xff])))];
  return certificate(sequence(attribute(COMMON_NAME, title)), { issuer, extensions });
}

/** `host` and each of its `aliases` is a name or an IPv4 address. */
export function serverCertificate(host, issuer, aliases = []) {
  const alternative = (name) => (isIPv4(name) ? der(0x87, name.split('.').map(Number)) : der(0x82, name));
  const extensions = [extension(ALTERNATIVE_NAMES, sequence(...[host, ...aliases].map(alternative)))];
  return certificate(sequence(attribute(COMMON_NAME, host)), { issuer, extensions });
}
