/* global document, getComputedStyle */
import { expect } from 'chai';
import { useBrowser } from '../support/browser.ts';
import { useCluster } from '../support/cluster.ts';
import { contextFlags, joinContexts, unreachable } from '../support/contexts.ts';
import { ago, kinds, namespace, policy, widget } from '../support/fixtures.ts';
import { times } from '../support/isolation.ts';
import { succeededJob } from '../support/jobs.ts';
import { kubesweep } from '../support/kubesweep.ts';
import { boundClaim } from '../support/volumes.ts';
import { eventually } from '../support/wait.ts';

const HOUR = 3600;
const DAY = 24 * HOUR;
const TEAMS = ['checkout', 'search', 'payments', 'data-platform', 'checkout', 'mobile', 'search', 'checkout', 'growth'];
const HOSTILE = `"><img src=x onerror=alert(1)></script>'&amp;`;
const PREVIEWS = 14;
const WIDGETS = 23;

const ownedUntil = (team, seconds) => ({ annotations: { team, 'kubesweep.io/expires': ago(-seconds) } });
const marked = (name, target, namespaces, spec) =>
  policy(name, { targets: [target], namespaces, trustMarks: ['kubesweep'], owner: 'annotation:team', ...spec });

/** No operator runs, so each policy is given the status of one that has worked for a month. */
async function enact({ api }, document, seed) {
  const { metadata } = await api.create(document);
  const daily = times(30, (index) => {
    const deleted = ((index * 7 + seed * 5) % 11) + (index % 7 > 4 ? 1 : 9 + seed);
    const freed = {
      storageBytes: (deleted % 7) * 5 * 2 ** 30,
      cpuMillis: deleted * 250,
      memoryBytes: deleted * 2 ** 29,
    };
    return { date: ago((29 - index) * DAY).slice(0, 10), deleted, ...freed };
  });
  await api.patch(document, { status: { observedGeneration: metadata.generation, daily } }, { subresource: 'status' });
}

async function fillPreviews(cluster) {
  const { api } = cluster;
  await api.createAll(
    times(PREVIEWS, (i) => namespace(`pr-${410 + i}`, ownedUntil(TEAMS[i % 9], (3 + i * i * 0.8) * HOUR))),
  );
  for (const ns of ['pr-410', 'pr-411', 'pr-415']) await boundClaim(api, ns, 'database');
  await api.create(namespace('pr-demo', { annotations: { team: 'growth', 'kubesweep.io/keep': 'true' } }));
  const stuck = await api.create(namespace('pr-388', { annotations: { team: 'payments' } }));
  await api.create(widget('pr-388', 'uploads', { finalizers: ['example.com/empty-bucket'] }));
  await api.delete(stuck);
  await eventually(async () =>
    expect((await api.get(widget('pr-388', 'uploads'))).metadata).to.have.property('deletionTimestamp'),
  );
  await enact(
    cluster,
    marked('previews', kinds.Namespace, ['pr-*'], { ttl: '3d', finalizers: { stuckAfter: '1s' } }),
    1,
  );
}

async function fillBuilds(cluster) {
  const { api } = cluster;
  await api.createAll([namespace('builds'), namespace('legacy')]);
  await api.createAll(
    times(WIDGETS, (i) =>
      widget(
        'builds',
        `build-${9100 + i}`,
        ownedUntil(i % 6 ? TEAMS[i % 9] : undefined, (1 + ((i * 37) % 130)) * HOUR),
      ),
    ),
  );
  await api.create(widget('builds', 'baseline', { annotations: { team: 'search', 'kubesweep.io/ttl': 'forever' } }));
  await Promise.all(times(6, (i) => succeededJob(api, 'legacy', `export-${i}`)));
  await api.delete(
    await api.create(
      widget('builds', 'build-8702', { annotations: { team: 'mobile' }, finalizers: ['example.com/upload-logs'] }),
    ),
  );
  await enact(cluster, marked('builds', kinds.Widget, ['builds'], { ttl: '7d', finalizers: { stuckAfter: '1s' } }), 4);
}

describe('the page of kubesweep report', () => {
  const [staging, ci] = [useCluster(), useCluster()];
  const { open, photograph } = useBrowser();
  let kubeconfig, html, emptyHtml;

  async function pageOf(contexts, code = 0) {
    const result = await kubesweep(['report', ...contextFlags(...contexts), '-o', 'html'], { kubeconfig });
    expect(result.code, result.stderr).to.equal(code);
    return result.stdout;
  }
  const shown = (page, selector) => page.locator(selector).filter({ visible: true }).allInnerTexts();
  const objectsIn = (page) => shown(page, '#upcoming td.object b');
  const overflowOf = (page) =>
    page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
  const backgroundOf = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);

  before(async () => {
    kubeconfig = joinContexts({ staging: staging.kubeconfig, ci: ci.kubeconfig, edge: await unreachable(ci) });
    emptyHtml = await pageOf(['staging']);
    await Promise.all([fillPreviews(staging), fillBuilds(ci)]);
    html = await eventually(async () => {
      const made = await pageOf(['staging', 'ci']);
      expect(made.match(/<article/g)).to.have.length(2);
      return made;
    });
  });

  it('has headline figures, charts that add up to them, and stuck objects as trees', async () => {
    const page = await open(html);
    await photograph(page, 'desktop');
    await photograph(page, 'readme', { clip: { x: 20, y: 20, width: 1240, height: 620 } });
    expect(await shown(page, 'h1')).to.eql([`${PREVIEWS + WIDGETS} objects go in the next 7 days`]);
    const [going, stuck, kept, deleted, junk] = await shown(page, '.figure b');
    expect([going, stuck, kept, junk]).to.eql([String(PREVIEWS + WIDGETS), '2', '2', '6']);
    const sumIn = async (chart) =>
      (await page.locator(`${chart} title`).allTextContents()).reduce(
        (sum, tip) => sum + parseInt(tip.split(': ')[1]),
        0,
      );
    expect([await sumIn('#timeline'), await sumIn('#freed .deleted')]).to.eql([Number(going), Number(deleted)]);
    expect(await shown(page, '#stuck .tree .tree .cause')).to.satisfy(([cause]) =>
      cause.includes('example.com/empty-bucket'),
    );
  });

  it('sorts, filters and unfolds by keyboard', async () => {
    const page = await open(html);
    const press = (selector) => page.locator(selector).first().press('Enter');
    expect(await objectsIn(page)).to.have.length(12);
    await press('#upcoming .unfold');
    const byTime = await objectsIn(page);
    expect(byTime).to.have.length(PREVIEWS + WIDGETS);

    await press('#upcoming th.object button');
    expect(await objectsIn(page))
      .to.eql(byTime.toSorted())
      .and.not.eql(byTime);
    await press('#upcoming th.object button');
    expect(await objectsIn(page)).to.eql(byTime.toSorted().reverse());

    await press('#owners .chip:text-is("payments")');
    expect(new Set(await shown(page, '.filtered .chip'))).to.eql(new Set(['payments']));
    await page.keyboard.press('Shift+Tab');
    await page.keyboard.type('PR-412');
    expect(await objectsIn(page)).to.eql(['pr-412']);
    expect(await shown(page, '#stuck .empty')).to.eql(['Nothing here matches the filter.']);

    await page.locator('.choices input:checked').press('ArrowRight');
    expect(await page.locator('#freed svg:visible').getAttribute('aria-label')).to.equal('Storage, for each day');
  });

  it("copies a row's command, which names its cluster", async () => {
    const page = await open(html, { permissions: ['clipboard-read', 'clipboard-write'] });
    await page.locator('#stuck article:has-text("pr-388") .command button').click();
    await page.getByText('Copied').waitFor();
    expect(await page.evaluate(() => navigator.clipboard.readText())).to.equal(
      'kubesweep why --context staging namespaces/pr-388',
    );
  });

  it('fits a phone, and follows a dark scheme', async () => {
    const phone = await open(html, { viewport: { width: 375, height: 800 }, isMobile: true });
    const dark = await open(html, { colorScheme: 'dark' });
    await photograph(phone, 'phone');
    await photograph(dark, 'dark');
    expect(await overflowOf(phone)).to.equal(0);
    expect([await backgroundOf(phone), await backgroundOf(dark)]).to.eql(['rgb(245, 246, 248)', 'rgb(14, 17, 23)']);
  });

  it('prints every row, on white and with no controls', async () => {
    const page = await open(html, { colorScheme: 'dark', viewport: { width: 690, height: 1000 } });
    await page.emulateMedia({ media: 'print' });
    await photograph(page, 'print');
    expect(await objectsIn(page)).to.have.length(PREVIEWS + WIDGETS);
    expect([await backgroundOf(page), await overflowOf(page)]).to.eql(['rgb(255, 255, 255)', 0]);
    expect(await shown(page, '.filters, .unfold, .command button')).to.eql([]);
  });

  it('shows every row without its script', async () => {
    expect(await objectsIn(await open(html, { javaScriptEnabled: false }))).to.have.length(PREVIEWS + WIDGETS);
  });

  it('says so when there is nothing to show, and when nothing could be read', async () => {
    const [empty, none] = [await open(emptyHtml), await open(await pageOf(['edge'], 1))];
    await photograph(empty, 'empty');
    expect(await shown(empty, 'h1')).to.eql(['Nothing goes in the next 7 days']);
    expect(await shown(empty, '.empty')).to.include('Nothing is stuck.');
    expect(await shown(none, 'h1, .figure')).to.eql(['No cluster could be read']);
  });

  it('keeps names as text, and names a cluster that is missing', async () => {
    await ci.api.create(widget('builds', 'odd', ownedUntil(HOSTILE, 60)));
    await ci.api.createAll(times(20, (i) => widget('builds', `${'long'.repeat(60)}-${i}`, ownedUntil(HOSTILE, HOUR))));
    const page = await open(await pageOf(['ci', 'edge'], 1), { viewport: { width: 375, height: 800 } });
    await photograph(page, 'odd');
    expect((await shown(page, '.problem'))[0]).to.match(/^edge is missing: cannot reach the cluster/);
    expect([(await shown(page, '.legend li'))[0], await overflowOf(page)]).to.eql([`${HOSTILE.slice(0, 39)}…`, 0]);
    await page.locator('#owners .chip').first().click();
    expect(new Set(await shown(page, '.filtered .chip'))).to.eql(new Set([HOSTILE]));
    expect([await page.locator('img').count(), await page.locator('script').count()]).to.eql([0, 1]);
  });
});
