import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import type { Metrics, Sample } from './metrics.ts';

export interface ListenAddress {
  readonly host: string | undefined;
  readonly port: number;
}

export interface Observed {
  readonly isReady: () => boolean;
  readonly sample: () => Sample | undefined;
}

/** Liveness asks only that the process answers: a restart would not cure an outage of the API server. */
export async function serveTelemetry(
  address: ListenAddress,
  metrics: Metrics,
  { isReady, sample }: Observed,
): Promise<Server> {
  const server = createServer((request, response) => {
    const answer = (status: number, body: string, type = 'text/plain') =>
      response.writeHead(status, { 'Content-Type': type }).end(body);
    switch (request.url?.split('?')[0]) {
      case '/healthz':
        return answer(200, 'ok\n');
      case '/readyz':
        return isReady() ? answer(200, 'ok\n') : answer(503, 'the policies have not been read yet; see the log\n');
      case '/metrics':
        return void metrics.render(sample()).then((text) => answer(200, text, metrics.registry.contentType));
      default:
        return answer(404, 'try /metrics, /healthz or /readyz\n');
    }
  });
  await once(server.listen(address), 'listening');
  return server;
}
