import { at, listAt } from '../../api/json.ts';
import { InvalidFields, toApiError } from '../../kube/errors.ts';
import { drop, type Caveat, type Manifest } from './manifest.ts';

/** Takes from a Service the address or port that the API server has refused. Nothing if it was refused for another cause. */
export function giveUpAddress({ spec }: Manifest, error: unknown): Caveat | undefined {
  const fields = error instanceof InvalidFields ? error.fields : [];
  if (fields.some((field) => field.startsWith('spec.clusterIP')) && at(spec, 'clusterIP')) {
    drop(spec, 'clusterIP', 'clusterIPs');
    return { text: 'its cluster IP was taken, so it has a new one' };
  }
  const port = listAt(spec, 'ports').find((_, index) => fields.includes(`spec.ports[${index}].nodePort`));
  const nodePort = at(port, 'nodePort');
  if (typeof nodePort === 'number') {
    drop(port, 'nodePort');
    return { text: `its node port ${nodePort} was taken, so it has a new one` };
  }
  // The API server reports that this one is taken as a fault of its own.
  if (toApiError(error).status === 500 && at(spec, 'healthCheckNodePort')) {
    drop(spec, 'healthCheckNodePort');
    return { text: 'its health check has a new node port' };
  }
  return undefined;
}

/** For a comparison with one that has come back with other addresses. */
export function dropAddresses({ spec }: Manifest): void {
  drop(spec, 'clusterIP', 'clusterIPs', 'healthCheckNodePort');
  for (const port of listAt(spec, 'ports')) drop(port, 'nodePort');
}
