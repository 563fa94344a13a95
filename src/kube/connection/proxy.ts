import { BlockList, isIP } from 'node:net';
import { domainToASCII } from 'node:url';

export interface Proxy {
  readonly url: URL;
  /** The setting that named it. */
  readonly source: string;
}

type Environment = Readonly<Record<string, string | undefined>>;

const SCHEME = /^(https?|socks(4a?|5h?)?):$/;

/** The rules are Go's, and so kubectl's. npm's libraries differ on loopback, subdomains, CIDR and ALL_PROXY. */
export function proxyFor(server: URL, proxyUrl: string | undefined, env: Environment): Proxy | undefined {
  if (proxyUrl) return parseProxy(proxyUrl, 'proxy-url');

  const proxy = variable(env, server.protocol === 'https:' ? 'HTTPS_PROXY' : 'HTTP_PROXY');
  if (!proxy) return undefined;
  const { host, port } = addressOf(server);
  if (host === 'localhost' || inSubnet(host, '127.0.0.0', 8) || host === '::1') return undefined;
  const exemptions = variable(env, 'NO_PROXY')?.value.toLowerCase().split(',') ?? [];
  if (exemptions.some((entry) => exempts(entry.trim(), host, port))) return undefined;
  return parseProxy(proxy.value.includes('://') ? proxy.value : `http://${proxy.value}`, proxy.name);
}

export function addressOf({ protocol, hostname, port }: URL): { host: string; port: number } {
  const usual = { 'http:': 80, 'https:': 443 }[protocol] ?? 1080;
  return { host: hostname.replace(/^\[|\]$/g, ''), port: Number(port || usual) };
}

function variable(env: Environment, upperCase: string): { name: string; value: string } | undefined {
  return [upperCase, upperCase.toLowerCase()]
    .map((name) => ({ name, value: env[name] ?? '' }))
    .find(({ value }) => value);
}

function parseProxy(text: string, source: string): Proxy {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.hostname && SCHEME.test(url.protocol)) return { url, source };
  // It is not quoted, as it may hold a password.
  throw new Error(`${source} is not the URL of a proxy. Write it as http://, https:// or socks5://HOST:PORT`);
}

function exempts(entry: string, host: string, port: number): boolean {
  if (entry === '*') return true;
  const [, network, prefix] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return inSubnet(host, network, Number(prefix));

  const [, name = entry, onlyPort] = /^\[(.+)\]:(\d*)$/.exec(entry) ?? /^([^:]+):(\d*)$/.exec(entry) ?? [];
  if (onlyPort && Number(onlyPort) !== port) return false;
  if (isIP(name) || isIP(host)) return inSubnet(host, name);
  const domain = domainToASCII(name.replace(/^\*?\./, ''));
  const subdomainsOnly = /^\*?\./.test(name);
  return domain !== '' && (host.endsWith(`.${domain}`) || (host === domain && !subdomainsOnly));
}

/** Without a prefix length, the subnet is that one address. */
function inSubnet(host: string, network: string, prefix?: number): boolean {
  const version = isIP(network);
  const [family, bits] = version === 4 ? (['ipv4', 32] as const) : (['ipv6', 128] as const);
  if (version === 0 || version !== isIP(host) || (prefix ?? bits) > bits) return false;
  const subnet = new BlockList();
  subnet.addSubnet(network, prefix ?? bits, family);
  return subnet.check(host, family);
}
