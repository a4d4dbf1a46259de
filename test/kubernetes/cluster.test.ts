// One API server serves the whole file, so the tests run in order and each uses objects of its own.
import { mkdirSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { load, loadAll } from 'js-yaml';
import { beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { connectCluster, findAccess } from '../../src/integrations/kubernetes/index.ts';
import { dig } from '../support/dig.ts';
import { makeFolder } from '../support/folder.ts';
import { startLocalNode, type LocalNode } from '../support/local-node.ts';
import { apiClient, CACHE, CLIENT, TOKEN, writeConfig } from '../support/node.ts';
import { freePort } from '../support/ports.ts';
import { SPILLWAY, startProgram, untilReady } from '../support/program.ts';
import { eventually } from '../support/wait.ts';
import { fromGuide, guideWords } from './chart.ts';
import { addService, balancer, CHART, defineKind, startCluster, type Cluster } from './cluster.ts';

vi.setConfig({ testTimeout: 120_000 });

const DEPLOY = 'cluster-deploy-0123456789';
const POOLS = ['shop', 'blog', 'bank', 'edge', 'part', 'calm'];
const STANDBY = '192.0.2.1';
const WORKLOADS = '/apis/apps/v1/namespaces/spillway';
const ROLE = '/apis/rbac.authorization.k8s.io/v1/clusterroles/spillway:spillway-agent';

let cluster: Cluster;
let installed: { stderr: string };
let kubeconfig: string;

beforeAll(async () => {
  cluster = await startCluster();
  await defineKind(cluster, 'monitoring.coreos.com', 'ServiceMonitor');
  installed = await cluster.installChart(...guideWords(), '--set=serviceMonitor.enabled=true');
  for (const name of [...POOLS, 'ingress']) await cluster.addNamespace(name);
  kubeconfig = cluster.writeKubeconfig(
    { tokenFile: 'token' },
    { token: await cluster.agentToken() },
  );
}, 240_000);

describe('the agent', () => {
  let node: LocalNode;
  let agents: Awaited<ReturnType<typeof startAgent>>[];

  async function startAgent() {
    const metrics = `127.0.0.1:${await freePort()}`;
    const words = ['kubernetes', '--region', 'eu-central-1', '--kubeconfig', kubeconfig];
    const program = startProgram(
      process.execPath,
      [SPILLWAY, ...words, '--url', node.url, '--allow', 'edge=ingress', '--metrics', metrics],
      { env: { SPILLWAY_API_TOKEN: DEPLOY } },
    );
    const { metric } = apiClient(`http://${metrics}`);
    const failing = (part: string) => metric(`spillway_kubernetes_failing{part="${part}"}`);
    const until = (part: string, value: number) =>
      eventually(async () => (await failing(part)) === value, 50_000);
    await untilReady(program, () => metric('spillway_kubernetes_members').then(() => true));
    return { ...program, metric, until };
  }

  const answers = async (pool: string, type = 'A') => {
    const name = `${pool}.example.com`;
    return (await dig(node.dnsPort, name, type, `+subnet=${CLIENT.frankfurt}`)).values.sort();
  };
  const untilAnswers = (pool: string, values: string[], type?: string) =>
    eventually(async () => expect(await answers(pool, type)).toEqual(values));
  const members = async (pool: string) =>
    (await node.api('GET', `/v1/pools/${pool}/members`)).body.members;
  const untilMembers = (pool: string, expected: object[]) =>
    eventually(async () => expect(await members(pool)).toMatchObject(expected));
  const untilEvents = (namespace: string, name: string, expected: object[]) =>
    eventually(async () => {
      const selector = `source=spillway,involvedObject.name=${name}`;
      const path = `/api/v1/namespaces/${namespace}/events?fieldSelector=${selector}`;
      const { items } = await cluster.call('GET', path);
      // A new Service may be seen before its address or its endpoints.
      const passing = ['NoAddress', 'NoReadyEndpoints'].filter(
        (reason) => !expected.some((event: any) => event.reason === reason),
      );
      expect(items.filter(({ reason }: any) => !passing.includes(reason))).toMatchObject(expected);
    });

  beforeAll(async () => {
    const standby = `{ records: [{ value: ${STANDBY}, region: us-west-2 }] }`;
    node = await startLocalNode(
      writeConfig(`
regions: { eu-central-1: {} }
pools: { ${POOLS.map((pool) => `${pool}: ${standby}`).join(', ')} }
dns_records: [${POOLS.map((pool) => `{ name: ${pool}.example.com, pool: ${pool} }`).join(', ')}]
api: { tokens: [{ name: cluster, role: deploy, pools: [${POOLS}, spillway], token: ${DEPLOY} }] }
`),
    );
    agents = [await startAgent(), await startAgent()];
  });

  test("answers follow a Service's addresses, endpoints, annotation and deletion", async () => {
    const service = await addService(
      cluster,
      'shop/web',
      { 'spillway/pool': 'shop' },
      '198.51.100.1',
    );
    await untilAnswers('shop', ['198.51.100.1']);
    await service.setValues('198.51.100.2', '2001:db8::2');
    await untilAnswers('shop', ['198.51.100.2']);
    await untilAnswers('shop', ['2001:db8::2'], 'AAAA');
    await service.setReady(0, 10);
    await untilAnswers('shop', [STANDBY]);
    await untilEvents('shop', 'web', [{ type: 'Warning', reason: 'NoReadyEndpoints' }]);
    await service.setReady(10, 10);
    await untilAnswers('shop', ['198.51.100.2']);
    await service.annotate({ 'spillway/pool': null });
    await untilAnswers('shop', [STANDBY]);
    await service.annotate({ 'spillway/pool': ' Shop ' });
    await untilAnswers('shop', ['198.51.100.2']);
    // A cloud's finalizer keeps the object until its load balancer is gone.
    await cluster.call('PATCH', service.path, { metadata: { finalizers: ['example.com/cloud'] } });
    await service.remove();
    await untilAnswers('shop', [STANDBY]);
  });

  test('a Service that loses most of its endpoints keeps only some of its clients', async () => {
    const service = await addService(
      cluster,
      'part/web',
      { 'spillway/pool': 'part' },
      '198.51.100.3',
    );
    await untilAnswers('part', ['198.51.100.3']);
    await service.setReady(1, 10);
    await untilMembers('part', [{ healthy: 0.1 }]);
    const path = `/v1/explain?name=part.example.com&client=${CLIENT.frankfurt.split('/')[0]}`;
    await eventually(async () =>
      expect((await node.api('GET', path)).body.shares).toMatchObject([
        { region: 'eu-central-1', share: expect.closeTo(0.2) },
        { region: 'us-west-2', share: expect.closeTo(0.8) },
      ]),
    );
  });

  test('a wrong annotation or a refusal is an event on its object, and touches no other', async () => {
    const own = await addService(
      cluster,
      'blog/web',
      { 'spillway/pool': 'blog', 'spillway/weight': '40' },
      '198.51.100.4',
    );
    await addService(cluster, 'blog/other-team', { 'spillway/pool': 'bank' }, '198.51.100.5');
    await addService(cluster, 'blog/two-pools', { 'spillway/pool': 'blog, shop' }, '198.51.100.6');
    await addService(cluster, 'spillway/no-pool', { 'spillway/pool': 'spillway' }, '198.51.100.7');
    await untilEvents('blog', 'other-team', [
      { reason: 'PoolNotAllowed', message: expect.stringContaining('--allow bank=blog') },
    ]);
    await untilEvents('blog', 'two-pools', [{ reason: 'InvalidAnnotation' }]);
    await untilEvents('spillway', 'no-pool', [{ reason: 'Refused' }]);
    await untilMembers('blog', [{ value: '198.51.100.4', weight: 40 }]);

    // The API server writes events of its own, when its repair loop races a new Service.
    await cluster.call('POST', '/api/v1/namespaces/blog/events', {
      metadata: { name: 'web.repair' },
      involvedObject: { kind: 'Service', namespace: 'blog', name: 'web' },
      reason: 'ClusterIPNotAllocated',
    });
    await own.annotate({ 'spillway/weight': 'heavy' });
    await untilEvents('blog', 'web', [{ message: expect.stringContaining('"heavy"') }]);
    expect(await members('blog')).toMatchObject([{ value: '198.51.100.4', weight: 40 }]);
    expect(await answers('bank')).toEqual([STANDBY]);
  });

  test('an Ingress joins an allowed pool, and so does a Gateway once its API is installed', async () => {
    const metadata = { name: 'web', annotations: { 'spillway/pool': 'edge' } };
    const ingresses = '/apis/networking.k8s.io/v1/namespaces/ingress/ingresses';
    const defaultBackend = { service: { name: 'web', port: { number: 80 } } };
    await cluster.call('POST', ingresses, { metadata, spec: { defaultBackend } });
    // A name in the node's own zone, which it resolves without asking anyone.
    await cluster.call('PATCH', `${ingresses}/web/status`, balancer('ns1.example.com'));
    await untilAnswers('edge', ['192.0.2.53']);
    await cluster.call('DELETE', `${ingresses}/web`);
    await untilAnswers('edge', [STANDBY]);

    expect(agents[0].output()).toContain('There is no Gateway API');
    await defineKind(cluster, 'gateway.networking.k8s.io', 'Gateway');
    await cluster.call('POST', '/apis/gateway.networking.k8s.io/v1/namespaces/ingress/gateways', {
      apiVersion: 'gateway.networking.k8s.io/v1',
      kind: 'Gateway',
      metadata,
      status: { addresses: [{ value: '198.51.100.8' }, { type: 'NamedAddress', value: 'mine' }] },
    });
    await untilAnswers('edge', ['198.51.100.8']);
  });

  test('restarts and refused lists change no answer, and what was missed is made up', async () => {
    const service = await addService(
      cluster,
      'calm/web',
      { 'spillway/pool': 'calm' },
      '198.51.100.9',
    );
    await untilAnswers('calm', ['198.51.100.9']);
    await agents[1].stop();
    const stored = () => [...node.parts.values.leases.members().values()].flat();
    // A member that was taken out and put back would have a new serial.
    const before = stored();

    await cluster.stopApiServer();
    await agents[0].until('Service', 1);
    await cluster.startApiServer();
    for (const part of ['Service', 'EndpointSlice', 'Ingress']) await agents[0].until(part, 0);
    expect((await agents[0].stop()).code).toBe(0);

    const { rules } = await cluster.call('GET', ROLE);
    const without = (...kinds: string[]) => ({
      rules: rules.filter(({ resources }: any) => !kinds.includes(resources[0])),
    });
    await cluster.call('PATCH', ROLE, without('endpointslices', 'gateways'));
    const agent = await startAgent();
    for (const part of ['EndpointSlice', 'Gateway']) await agent.until(part, 1);
    await eventually(async () => (await agent.metric('spillway_kubernetes_warnings')) >= 3);
    expect(agent.output()).toContain('is forbidden');
    expect(stored()).toEqual(before);
    await untilAnswers('calm', ['198.51.100.9']);

    await agent.stop();
    await cluster.call('PATCH', ROLE, { rules });
    await service.remove();
    await startAgent();
    await untilAnswers('calm', [STANDBY]);
    expect(stored()).toEqual(before.filter(({ pool }) => pool !== 'calm'));
  });
});

describe('credentials', () => {
  const list = async (call: ReturnType<typeof connectCluster>) =>
    (await call('/api/v1/services', { signal: AbortSignal.timeout(30_000) })).json();

  test("a pod's token is read again when it rotates", async () => {
    const folder = makeFolder({ 'ca.crt': cluster.certificates.ca, token: 'expired' });
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('KUBECONFIG', '');
    vi.stubEnv('KUBERNETES_SERVICE_HOST', '127.0.0.1');
    vi.stubEnv('KUBERNETES_SERVICE_PORT', String(cluster.port));
    const call = connectCluster(findAccess({}, folder));
    await expect(list(call)).rejects.toThrow('401');
    writeFileSync(join(folder, 'token'), await cluster.agentToken());
    expect(await list(call)).toMatchObject({ kind: 'ServiceList' });
  });

  test('a client certificate names its user', async () => {
    const { cert, keyFile } = cluster.certificates;
    const user = { 'client-certificate-data': btoa(cert), 'client-key': keyFile };
    const call = connectCluster(findAccess({ kubeconfig: cluster.writeKubeconfig(user) }));
    await expect(list(call)).rejects.toThrow('User "Test server" cannot list');
  });

  test('an exec plugin runs again when its token is refused', async () => {
    const reply = (token: string) => JSON.stringify({ status: { token } });
    const file = join(makeFolder({ reply: reply('expired') }), 'reply');
    const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'cat', args: [file] };
    const call = connectCluster(findAccess({ kubeconfig: cluster.writeKubeconfig({ exec }) }));
    await expect(list(call)).rejects.toThrow('401');
    writeFileSync(file, reply(await cluster.agentToken()));
    expect(await list(call)).toMatchObject({ kind: 'ServiceList' });
  });
});

describe('the chart', () => {
  const podOf = async (workload: string) =>
    (await cluster.call('GET', `${WORKLOADS}/${workload}`)).spec.template.spec;

  test('passes helm lint, with its defaults and with the values of the guide', async () => {
    for (const words of [[], guideWords()]) {
      const { stdout } = await cluster.helm('lint', '--strict', CHART, ...words);
      expect(stdout).toContain('0 chart(s) failed');
    }
  });

  test('has pods that the restricted level admits', async () => {
    expect(installed.stderr).not.toContain('PodSecurity');
    const admit = (spec: object) =>
      cluster.call('POST', '/api/v1/namespaces/spillway/pods?dryRun=All', {
        metadata: { name: 'pod' },
        spec,
      });
    const server = await podOf('statefulsets/spillway');
    server.volumes.push({ name: 'state', persistentVolumeClaim: { claimName: 'state' } });
    for (const spec of [server, await podOf('deployments/spillway-agent')]) {
      expect(await admit(spec)).toMatchObject({ kind: 'Pod' });
      await expect(admit({ ...spec, securityContext: {} })).rejects.toThrow('violates PodSecurity');
    }
  });

  test('gives each name server an address for UDP and TCP that keeps the source', async () => {
    for (const index of [0, 1]) {
      const path = `/api/v1/namespaces/spillway/services/spillway-dns-${index}`;
      expect((await cluster.call('GET', path)).spec).toMatchObject({
        externalTrafficPolicy: 'Local',
        selector: { 'statefulset.kubernetes.io/pod-name': `spillway-${index}` },
        ports: ['UDP', 'TCP'].map((protocol) => ({ port: 53, protocol })),
      });
    }
  });

  test('leaves the pods alone when the files change', async () => {
    const words = ['--namespace=spillway', '--reuse-values', '--set=server.files.more=text'];
    await cluster.helm('upgrade', 'spillway', CHART, ...words);
    const { data } = await cluster.call('GET', '/api/v1/namespaces/spillway/configmaps/spillway');
    expect(data.more).toBe('text');
    const { metadata } = await cluster.call('GET', `${WORKLOADS}/statefulsets/spillway`);
    expect(metadata.generation).toBe(1);
  });

  test('installs the agent alone, where it is told of the nodes', async () => {
    const words = ['template', CHART, '--set=server.enabled=false'];
    await expect(cluster.helm(...words)).rejects.toThrow('Set agent.urls');
    const { stdout } = await cluster.helm(...words, '--set=agent.urls={https://ns1.example.com}');
    const kinds = loadAll(stdout).map((object: any) => object.kind);
    expect(kinds.sort()).toEqual([
      'ClusterRole',
      'ClusterRoleBinding',
      'Deployment',
      'ServiceAccount',
    ]);
  });

  test("its commands and the guide's files run as processes, through a failover and a reload", async () => {
    const [dns, api, metrics] = [await freePort(), await freePort(), await freePort()];
    const folder = makeFolder();
    const { data } = await cluster.call('GET', '/api/v1/namespaces/spillway/configmaps/spillway');
    // A probe would leave this machine.
    const config = data['spillway.yaml'].replace(/.*health_check.*\n/, '');
    const { certificates } = cluster;
    const secrets = {
      ...{ token: DEPLOY, 'agent-token': DEPLOY, 'acme-token': `${DEPLOY}a` },
      ...{ 'tls.crt': certificates.cert, 'tls.key': certificates.key },
    };
    /** As the kubelet fills a volume. */
    function project(version: string, files: Record<string, string>) {
      mkdirSync(join(folder, version));
      for (const [name, text] of Object.entries(files))
        writeFileSync(join(folder, version, name), text);
      symlinkSync(version, join(folder, '..next'));
      renameSync(join(folder, '..next'), join(folder, '..data'));
    }
    const files = { ...data, ...secrets, 'spillway.yaml': config };
    project('..1', files);
    for (const name of Object.keys(files)) symlinkSync(`..data/${name}`, join(folder, name));

    async function run(workload: string, env: object, more: string[] = []) {
      const words = (await podOf(workload)).containers[0].args.map((word: string) =>
        word
          .replace('/etc/spillway', folder)
          .replace('/var/lib/spillway', makeFolder())
          .replace('$(POD_NAME)', 'spillway-0')
          .replace('0.0.0.0:5300', `127.0.0.1:${dns}`)
          .replace('0.0.0.0:8053', `127.0.0.1:${api}`)
          .replace('0.0.0.0:8054', `127.0.0.1:${metrics}`)
          .replace(/^--url=.*/, `--url=https://127.0.0.1:${api}`),
      );
      return startProgram(process.execPath, [SPILLWAY, ...words, ...more], { env: { ...env } });
    }
    const server = await run('statefulsets/spillway', {
      SPILLWAY_API_TOKEN: TOKEN,
      SPILLWAY_CACHE_DIR: CACHE,
    });
    await untilReady(
      server,
      async () => (await dig(dns, 'example.com', 'SOA')).status === 'NOERROR',
    );

    // One API server stands for both clusters, and a namespace for the second one's Services.
    const trust = ['--ca-file', certificates.caFile];
    await run('deployments/spillway-agent', { KUBECONFIG: kubeconfig }, trust);
    await cluster.addNamespace('oregon');
    const oregon = await addService(
      cluster,
      'oregon/web',
      { 'spillway/pool': 'shop' },
      '192.0.2.10',
    );
    const second = [
      '--region=us-west-2',
      '--allow=shop=oregon',
      `--metrics=127.0.0.1:${await freePort()}`,
    ];
    await run('deployments/spillway-agent', { KUBECONFIG: kubeconfig }, [...trust, ...second]);
    const ask = async () =>
      (await dig(dns, 'shop.example.com', `+subnet=${CLIENT.frankfurt}`)).answer;
    const untilAnswer = (text: string) =>
      eventually(async () => expect(await ask()).toEqual([`shop.example.com. ${text}`]));
    await untilAnswer('30 IN A 192.0.2.10');

    const { metadata } = load(fromGuide('service.yaml')) as any;
    const service = await addService(
      cluster,
      `${metadata.namespace}/guide`,
      metadata.annotations,
      '198.51.100.10',
    );
    await untilAnswer('30 IN A 198.51.100.10');
    await service.setReady(0, 10);
    await untilAnswer('30 IN A 192.0.2.10');
    // With no cluster ready the name fails open, and the client goes home.
    await oregon.setReady(0, 0);
    await untilAnswer('30 IN A 198.51.100.10');
    await oregon.setReady(10, 10);
    await untilAnswer('30 IN A 192.0.2.10');

    project('..2', { ...files, 'spillway.yaml': config.replace('ttl: 30', 'ttl: 20') });
    await untilAnswer('20 IN A 192.0.2.10');
  });
});
