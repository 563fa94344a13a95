import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect } from 'chai';
import { chromium } from 'playwright-core';
import { temporaryFolder } from './processes.ts';
import { programs } from './programs.ts';

/** Gives a mocha suite Chromium. A test fails if its page logs an error, or asks for anything but its own file. */
export function useBrowser() {
  let browser, folder;
  const opened = [];
  before(async () => {
    folder = temporaryFolder('kubesweep-pages-');
    browser = await chromium.launch({ executablePath: (await programs(['chromium'])).chromium });
  });
  afterEach(async () => {
    const pages = opened.splice(0);
    await Promise.all(pages.map(({ page }) => page.context().close()));
    expect(pages.flatMap(({ faults }) => faults)).to.eql([]);
  });
  after(async () => {
    await browser?.close();
    await folder.remove();
  });

  /** `options` are those of a Playwright context. */
  async function open(html, options) {
    const file = join(folder.path, `${opened.length}.html`);
    const url = pathToFileURL(file).href;
    writeFileSync(file, html);
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, offline: true, ...options });
    const faults = [];
    opened.push({ page, faults });
    page.on('console', (message) => faults.push(message.text()));
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('request', (request) => request.url() === url || faults.push(`asked for ${request.url()}`));
    await page.goto(url);
    return page;
  }

  /** For a person to look at, if SCREENSHOTS names a folder. */
  async function photograph(page, name, options = { fullPage: true }) {
    if (process.env.SCREENSHOTS) {
      await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), ...options });
    }
  }
  return { open, photograph };
}
