import { expect, test } from 'vitest';
import { FRANKFURT, OREGON, TOKYO } from '../support/example.ts';
import { startLocalNode } from '../support/local-node.ts';
import { TOKEN, writeConfig } from '../support/node.ts';
import { openPage, shows } from './browser.ts';

const REGIONS = [TOKYO, FRANKFURT, OREGON];
const records = (network: string) =>
  JSON.stringify(REGIONS.map((region, at) => ({ value: `${network}.${at + 1}`, region })));

test('a pool is seen, drained and drilled by itself, and so is an address drained', async () => {
  const node = await startLocalNode(
    writeConfig(`slow_start: 0
capacity_aware_reweight: { strategy: halve }
pools:
  shop: { records: ${records('192.0.2')} }
  mail: { records: ${records('198.51.100')} }
dns_records: [{ name: shop.example.com, pool: shop }, { name: mail.example.com, pool: mail }]
`),
  );
  for (const region of REGIONS) {
    const report = (pool: string, load_ratio: number) =>
      node.api('POST', `/v1/pools/${pool}/regions/${region}/load`, { load_ratio });
    await report('shop', 0.2);
    await report('mail', region === TOKYO ? 0.85 : 0.55);
  }
  const { page, link, button, panel, main, dialog } = await openPage(`${node.url}/#token=${TOKEN}`);
  await shows(main, `mail in ${TOKYO} is spilling`);
  await button(`Drain ${OREGON}`).click();
  await shows(dialog, /mail: not survivable.*shop/s);
  await button('Cancel').click();

  await link('Pools').click();
  await shows(main, /mail.*0\.85.*shop.*0\.20\s+0\.[34]\d/s);
  await link('shop').click();
  await panel('Load')
    .locator('.u-legend', { hasText: `${FRANKFURT}0.20` })
    .waitFor();
  await button(`Drain shop in ${OREGON}`).click();
  await dialog.getByLabel('Pace').selectOption('0s');
  await button('Drain').click();
  await shows(panel('Drains'), new RegExp(`shop in ${OREGON}\\s+One pool`));
  await shows(panel('3 regions'), 'Drained');
  await button('Run a drill…').click();
  await dialog.getByLabel(TOKYO, { exact: true }).check();
  await button('Start the drill').click();
  await shows(main, `Drill without shop in ${TOKYO}`);

  await page.goto(`${node.url}/#/names`);
  await page.getByText('mail.example.com').click();
  await button('Drain 198.51.100.2').click();
  await dialog.getByLabel('Force it').check();
  await button('Drain by force').click();
  await button('Undrain 198.51.100.2').waitFor();
  await link('Overview').click();
  await shows(panel('Drains'), /198.51.100.2\s+One address/);
  await button(`Lift the drain of shop in ${OREGON}`).click();
  await button('Undrain').click();
  await shows(panel('Its events'), /Undrained/);
  expect((await node.api('GET', '/v1/drains')).body.drains).toMatchObject([
    { address: '198.51.100.2' },
  ]);
  await link(TOKYO).first().click();
  await shows(panel('Its pools'), /In a drill/);
  await page.getByLabel('Pool in the charts').selectOption('mail');
  await panel('Load').locator('.u-legend', { hasText: 'Load0.85' }).waitFor();
  await panel('Its pools').getByRole('link', { name: 'mail' }).click();
  await shows(panel('Drains'), '198.51.100.2');

  await node.api('POST', `/v1/regions/${FRANKFURT}/drain`, { force: true, over: '1h' });
  await link('Overview').click();
  await shows(panel('Drains'), new RegExp(`${FRANKFURT}\\s+Every pool`));
  await panel('Summary')
    .getByText(`${FRANKFURT} is draining for 2 pools`)
    .waitFor({ state: 'attached' });
  await node.api('POST', `/v1/pools/shop/regions/${OREGON}/load`, { load_ratio: 0.95 });
  await shows(panel('Pools'), new RegExp(`shop\\s+${OREGON} is overloaded.*mail`, 's'));
  await shows(panel('Map'), `${OREGON} 0.95`);
});
