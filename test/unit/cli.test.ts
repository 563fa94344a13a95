import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect } from 'chai';
import { kinds, policy } from '../support/fixtures.ts';
import { kubesweep } from '../support/kubesweep.ts';
import { temporaryFolder } from '../support/processes.ts';

describe('the command line', () => {
  const input = JSON.stringify(policy('jobs', { targets: [kinds.Job] }));

  it('exits with 2 on a wrong call', async () => {
    const calls = [
      '',
      'sweep',
      'plan',
      'plan x -f -',
      'plan x --all',
      'plan --all -f -',
      'report --within soon',
      'report -o pdf',
      'validate',
      'why pods',
      'why a/b/c',
      'run --listen 80',
      'run --archive /var/records',
      'run --archive s3://records --archive-max-size 1Gi',
      'restore',
      'history --limit all',
      'run --protect-namespace !a',
    ];
    for (const call of calls) {
      const { code, stderr } = await kubesweep(call.split(' ').filter(Boolean), { input });
      expect({ call, code }).to.eql({ call, code: 2 });
      expect(stderr).not.to.equal('');
    }
  });

  describe('validate', () => {
    const validate = (spec, metadata) => {
      const document = policy('jobs', { targets: [kinds.Job], namespaces: ['*'], ttl: '1h', ...spec }, metadata);
      return kubesweep(['validate', '-f', '-'], { input: JSON.stringify(document) });
    };

    it('refuses a JMESPath that reads _context, but not one that only mentions it', async () => {
      for (const jmespath of ['!(_context.pvc_is_mounted)', '!(@._context)', 'spec.a || !("_context".b)']) {
        const { code, stderr } = await validate({ jmespath });
        expect([code, stderr], jmespath).to.satisfy(
          () => code === 1 && /spec.jmespath: it reads _context/.test(stderr),
        );
      }
      expect(await validate({ jmespath: "metadata.labels.role == '_context'" })).to.include({ code: 0 });
    });

    for (const [field, spec] of [
      ['spec.where', { where: 'cel.bind(a, 1, a == 1)' }],
      ['spec.finalizers.remove[0]', { finalizers: { remove: [{ name: 'external-attacher/ebs', after: '1h' }] } }],
      ['spec.schedule', { schedule: '0 0 30 2 */1' }],
    ]) {
      it(`refuses a policy whose ${field} could never do anything`, async () => {
        const { code, stderr } = await validate(spec);
        expect(code).to.equal(1);
        expect(stderr).to.include(`(jobs): ${field}: `);
      });
    }

    for (const [field, spec, metadata] of [['metadata.namespace', {}, { namespace: 'ci' }]]) {
      it(`passes a policy whose ${field} does nothing, and says so`, async () => {
        const { stderr, ...rest } = await validate(spec, metadata);
        expect(rest).to.eql({ code: 0, stdout: 'jobs: valid\n' });
        expect(stderr)
          .to.include(`jobs: warning: ${field}: `)
          .and.match(/nothing/);
      });
    }
  });

  it('validates without a cluster, and keeps control characters from the terminal', async () => {
    expect(await kubesweep(['validate', '-f', '-'], { input })).to.eql({
      code: 0,
      stdout: 'jobs: valid\n',
      stderr: '',
    });
    const { code, stderr } = await kubesweep(['validate', '-f', '-'], {
      input: input.replace('targets', '\\u001b[2J'),
    });
    expect(code).to.equal(1);
    expect(stderr).to.include('spec.\\u001b[2J: unknown field').and.not.include('\u001b');
  });

  it('answers an unreachable cluster, or a web page in its place, with one line', async () => {
    const server = createServer((_, response) => response.setHeader('Connection', 'close').end('<html>Sign in</html>'));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const folder = temporaryFolder('kubesweep-cli-');
    const kubeconfig = join(folder.path, 'config');
    const clusters = [{ name: 'c', cluster: { server: `http://127.0.0.1:${server.address().port}` } }];
    writeFileSync(
      kubeconfig,
      JSON.stringify({ clusters, contexts: [{ name: 'c', context: { cluster: 'c' } }], 'current-context': 'c' }),
    );

    const page = await kubesweep(['why', 'ns/a'], { kubeconfig });
    await once(server.close(), 'close');
    const refused = await kubesweep(['plan', '-f', '-'], { kubeconfig, input });
    await folder.remove();
    expect(page.stderr).to.match(/^kubesweep: cannot reach the cluster: the reply is not JSON.*\n$/);
    expect(refused.stderr).to.match(
      /^kubesweep: cannot reach the cluster: connect ECONNREFUSED.*kubectl cluster-info\n$/,
    );
    expect([page.code, refused.code]).to.eql([1, 1]);
  });
});
