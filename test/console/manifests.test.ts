import { expect, test } from 'vitest';
import { startLocalNode } from '../support/local-node.ts';
import { TOKEN, writeConfig } from '../support/node.ts';
import { openPage, shows } from './browser.ts';

const TEAM = 'the-shop-team-0123456789';
const manifestOf = (pool: string) => ({
  pools: {
    [pool]: {
      routing_policy: 'failover',
      records: [
        { value: '192.0.2.1', region: 'one' },
        { value: '192.0.2.2', region: 'two' },
      ],
    },
  },
  dns_records: [{ name: `${pool}.example.com`, pool }],
});

test('the console shows who declares each name, its last change, and why a manifest is refused', async () => {
  const node = await startLocalNode(
    writeConfig(
      `include: '*.team'
api: { tokens: [{ name: shop-ci, role: deploy, pools: shop, names: shop.example.com, token: ${TEAM} }] }`,
      { 'mail.team': JSON.stringify(manifestOf('mail')), 'wiki.team': '<b>bold</b>: 1' },
    ),
  );
  await node.api('PUT', '/v1/manifests/shop', manifestOf('shop'), TEAM);

  const { page, link, main } = await openPage(`${node.url}/#token=${TOKEN}`);
  await link('The manifest wiki is refused').click();
  await shows(main, /wiki\s+Refused.*wiki.team:1:1.*version 1, by shop-ci.*shop\.example\.com/s);
  expect(await main.locator('b').count()).toBe(0);
  await link('shop').click();
  await shows(main, /1 result.*from shop/s);
  await page.getByLabel('Manifest').selectOption('');
  await shows(main, 'from mail');

  const team = await openPage(`${node.url}/#token=${TEAM}`);
  await team.link('Names').click();
  await shows(team.main, /1 result.*from shop/s);
  expect(await team.main.innerText()).not.toMatch(/mail|wiki/);
  expect((await node.api('GET', '/v1/pools/mail/history', undefined, TEAM)).status).toBe(403);

  // It is offered what it may do to its own pool, and nothing that concerns every pool.
  await team.button('Drain 192.0.2.1').waitFor();
  await node.api('POST', '/v1/regions/one/drain');
  await team.link('Overview').click();
  await shows(team.panel('Drains'), 'Every pool');
  expect(await team.main.getByRole('button').allInnerTexts()).toEqual([]);
  await node.api('DELETE', '/v1/regions/one/drain');
  await team.panel('Pools').getByRole('link', { name: 'shop' }).click();
  await team.button('Drain shop in one').click();
  await team.button('Drain').click();
  await shows(team.panel('Drains'), /shop in one\s+One pool.*shop-ci\s+–\s+Undrain/s);
});
