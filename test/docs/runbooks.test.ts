import { expect, test } from 'vitest';
import { readShipped, RULES } from '../deploy/shipped.ts';

const page = readShipped('docs/runbooks.md');

test('each alert links to a runbook that gives its severity, and no runbook lacks an alert', () => {
  const runbooks = [...page.matchAll(/^### (\w+)\n\n(\w+)\./gm)].map(([, title, severity]) =>
    `docs/runbooks.md#${title} ${severity}`.toLowerCase(),
  );
  const alerts = RULES.filter(({ alert }) => alert);
  const links = alerts.map((rule) => `${rule.annotations?.runbook_url} ${rule.labels?.severity}`);
  expect(links.toSorted()).toEqual(runbooks.toSorted());
  for (const { alert, annotations } of alerts) {
    expect(annotations?.runbook_url).toBe(`docs/runbooks.md#${alert!.toLowerCase()}`);
  }
});
