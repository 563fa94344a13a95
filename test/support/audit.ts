import { closeSync, fstatSync, openSync, readSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Every identity under test is a ServiceAccount, while the admin and the controllers are not. */
const userGroups = ['system:serviceaccounts'];

const policy = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'Request', userGroups, verbs: ['create', 'update', 'patch', 'delete', 'deletecollection'] },
    { level: 'Metadata', userGroups },
  ],
};

/** An audit log in `dir`: the API server `flags` that write it, and the `events` so far. */
export function auditLog(dir) {
  const policyFile = join(dir, 'audit-policy.json');
  const logFile = join(dir, 'audit.log');
  writeFileSync(policyFile, JSON.stringify(policy));
  writeFileSync(logFile, '');

  const seen = [];
  let offset = 0;

  function events(filter = () => true) {
    const fresh = readFrom(logFile, offset);
    // The server may be in the middle of the last line.
    const whole = fresh.subarray(0, fresh.lastIndexOf('\n') + 1);
    offset += whole.length;
    for (const line of whole.toString().split('\n')) if (line) seen.push(JSON.parse(line));
    return seen.filter(filter);
  }

  const flags = [
    `--audit-policy-file=${policyFile}`,
    `--audit-log-path=${logFile}`,
    '--audit-log-mode=blocking',
    // In megabytes. A rotation would pull the file from under the offset.
    '--audit-log-maxsize=1000000',
  ];
  function clear() {
    events();
    seen.length = 0;
  }
  return { flags, events, clear };
}

function readFrom(file, position) {
  const fd = openSync(file);
  try {
    const buffer = Buffer.alloc(fstatSync(fd).size - position);
    return buffer.subarray(0, readSync(fd, buffer, { position }));
  } finally {
    closeSync(fd);
  }
}
