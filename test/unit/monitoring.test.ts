import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { load } from 'js-yaml';
import { Metrics } from '../../src/runtime/metrics.ts';
import { root } from '../support/kubesweep.ts';
import { run, temporaryFolder } from '../support/processes.ts';
import { programs } from '../support/programs.ts';

const read = (file) => readFileSync(`${root}${file}`, 'utf8');
const namesIn = (text) => [...new Set(text.match(/\bkubesweep_\w+/g))];

describe('config/monitoring', () => {
  const metrics = new Metrics().registry.getMetricsAsArray().map(({ name }) => name);
  const alerts = load(read('config/monitoring/alerts.yaml')).groups.flatMap(({ rules }) => rules);
  const dashboard = read('config/monitoring/dashboard.json');

  async function expectPromtoolToPass(args) {
    const { promtool } = await programs(['promtool']);
    const { code, stdout, stderr } = await run(promtool, args, { cwd: `${root}config/monitoring` });
    expect(code, stdout + stderr).to.equal(0);
  }

  it('has alert rules that pass promtool, and their own tests', async () => {
    await expectPromtoolToPass(['check', 'rules', '--lint-fatal', 'alerts.yaml']);
    await expectPromtoolToPass(['test', 'rules', 'alerts.test.yaml']);
  });

  it('has a test in which each alert fires', () => {
    const checks = load(read('config/monitoring/alerts.test.yaml')).tests.flatMap((test) => test.alert_rule_test);
    const fired = checks.filter((check) => check.exp_alerts).map(({ alertname }) => alertname);
    expect([...new Set(fired)]).to.have.members(alerts.map(({ alert }) => alert));
  });

  it('has a dashboard whose queries promtool accepts', async () => {
    const queries = JSON.parse(dashboard).panels.flatMap(({ targets }) => targets.map(({ expr }) => expr));
    expect(queries).not.to.eql([]);
    const rules = queries.map((query, index) => ({
      record: `panel_${index}`,
      expr: query.replace(/\$__(range|rate_interval)/g, '5m'),
    }));
    const file = join(temporaryFolder('kubesweep-dashboard-').path, 'queries.json');
    writeFileSync(file, JSON.stringify({ groups: [{ name: 'dashboard', rules }] }));
    await expectPromtoolToPass(['check', 'rules', file]);
  });

  it('asks only for metrics that exist, and shows them all on the dashboard', () => {
    const families = (text) => namesIn(text).map((name) => name.replace(/_bucket$/, ''));
    expect(metrics).to.include.members(families(alerts.map(({ expr }) => expr).join(' ')));
    expect(families(dashboard)).to.have.members(metrics);
  });

  it('is described, metric by metric and alert by alert, in docs/reference/operator.md', () => {
    const page = read('docs/reference/operator.md');
    expect(namesIn(page)).to.have.members(metrics);
    for (const { alert } of alerts) expect(page).to.include(`\`${alert}\``);
  });
});
