/* These exist only in a node's own network namespace, so every node has the same. */
export const NODE_NAME = 'node';
export const NODE_ADDRESS = '10.244.0.1';
export const POD_RANGE = '10.244.0.0/24';
export const SERVICE_RANGE = '10.96.0.0/24';
export const API_SERVICE_ADDRESS = '10.96.0.1';
export const API_PORT = 6443;
export const BRIDGE = 'pods';
