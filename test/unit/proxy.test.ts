import { expect } from 'chai';
import { proxyFor } from '../../src/kube/connection/proxy.ts';

const HTTPS_PROXY = 'http://proxy.test:3128';
const chosen = (server, env, proxyUrl) => proxyFor(new URL(server), proxyUrl, env)?.url.href;

describe('the choice of a proxy', () => {
  /** For each NO_PROXY: servers that it exempts, and servers that it does not. */
  const exemptions = {
    '': [
      ['localhost', '127.0.0.1', '127.9.8.7:6443', '[::1]'],
      ['a.test', 'a.localhost', '192.0.2.1'],
    ],
    '*': [['a.test', '192.0.2.1', '[2001:db8::1]'], []],
    'corp.test': [
      ['corp.test', 'api.eu.corp.test:6443'],
      ['mycorp.test', 'corp.test.invalid'],
    ],
    '.corp.test': [['api.corp.test'], ['corp.test']],
    '*.corp.test': [['api.corp.test'], ['corp.test']],
    '*corp.test': [[], ['corp.test', 'mycorp.test']],
    'corp.test:443': [['corp.test', 'api.corp.test:443'], ['corp.test:6443']],
    ' a.test ,, B.Test,': [['a.test', 'b.test'], ['c.test']],
    'a.test b.test': [[], ['a.test', 'b.test']],
    'https://a.test': [[], ['a.test']],
    'bücher.test': [['bücher.test', 'xn--bcher-kva.test'], ['bucher.test']],
    '192.0.2.1': [['192.0.2.1:6443'], ['192.0.2.10']],
    '192.0.2.1:6443': [['192.0.2.1:6443'], ['192.0.2.1']],
    '2.1,.2.1,192.0.2.*': [[], ['192.0.2.1']],
    '192.0.2.9/25': [
      ['192.0.2.1', '192.0.2.127:6443'],
      ['192.0.2.128', 'a.test'],
    ],
    '0.0.0.0/0': [['192.0.2.1'], ['[2001:db8::1]', 'a.test']],
    '192.0.2.0/33,a.test/8,:443,.': [[], ['192.0.2.0', 'a.test']],
    '2001:DB8:0::1': [['[2001:db8::1]:6443'], ['[2001:db8::2]']],
    '[2001:db8::1]:6443': [['[2001:db8::1]:6443'], ['[2001:db8::1]']],
    '2001:db8::/64': [['[2001:db8::5]'], ['[2001:db8:1::5]', '192.0.2.1']],
  };
  for (const [NO_PROXY, [exempt, others]] of Object.entries(exemptions)) {
    it(`follows Go when NO_PROXY is "${NO_PROXY}"`, () => {
      const direct = [...exempt, ...others].filter((host) => !chosen(`https://${host}`, { HTTPS_PROXY, NO_PROXY }));
      expect(direct).to.eql(exempt);
    });
  }

  it('takes a variable in lower case only if the one in upper case is unset or empty', () => {
    expect(chosen('https://a.test', { HTTPS_PROXY: 'upper.test', https_proxy: 'lower.test' })).to.include('upper');
    expect(chosen('https://a.test', { HTTPS_PROXY: '', https_proxy: 'lower.test' })).to.include('lower');
    expect(chosen('https://a.test', { HTTPS_PROXY, no_proxy: 'a.test' })).to.equal(undefined);
    expect(chosen('https://a.test', { HTTPS_PROXY, NO_PROXY: 'b.test', no_proxy: 'a.test' })).to.include('proxy');
  });

  it("takes only the variable for the server's scheme", () => {
    expect(chosen('https://a.test', { HTTP_PROXY: HTTPS_PROXY, ALL_PROXY: HTTPS_PROXY })).to.equal(undefined);
    expect(chosen('http://a.test', { HTTPS_PROXY })).to.equal(undefined);
  });

  it('refuses a proxy that it cannot speak to without quoting it, and only if it would be used', () => {
    const env = { HTTPS_PROXY: 'ftp://me:secret@proxy.test' };
    expect(() => chosen('https://a.test', env)).to.throw(/^HTTPS_PROXY is not the URL of a proxy(?!.*secret)/);
    expect(chosen('https://localhost', env)).to.equal(undefined);
  });
});
