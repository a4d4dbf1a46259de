import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import dnsPacket from 'dns-packet';
import { onCleanUp } from './clean-up.ts';

const BATCH = 50;
const RESEND_MS = 500;
const MAX_SENDS = 40;

/** Clients of one subnet that ask real name servers for www, and hold each answer for a while. */
export async function startCrowd(
  subnet: string,
  size: number,
  dnsPorts: number[],
  ticksPerTtl: number,
) {
  const socket = createSocket('udp4').bind(0, '127.0.0.1');
  await once(socket, 'listening');
  onCleanUp(() => socket.close());
  const [ip, length] = subnet.split('/');
  const query = dnsPacket.encode({
    questions: [{ type: 'A', name: 'www.example.com' }],
    additionals: [
      {
        type: 'OPT',
        name: '.',
        udpPayloadSize: 1232,
        options: [{ code: 8, ip, sourcePrefixLength: Number(length) }],
      } as any,
    ],
  });
  const held: string[] = [];
  const waiting = new Map<number, () => void>();
  socket.on('message', (reply) => {
    const { id, answers } = dnsPacket.decode(reply) as any;
    held[id] = answers[0].data;
    waiting.get(id)?.();
  });

  async function resolve(client: number) {
    const message = Buffer.from(query);
    message.writeUInt16BE(client);
    for (let sends = 0; sends < MAX_SENDS; sends++) {
      const answered = await new Promise((done) => {
        const timer = setTimeout(done, RESEND_MS, false);
        waiting.set(client, () => (clearTimeout(timer), done(true)));
        socket.send(message, dnsPorts[Math.floor(Math.random() * dnsPorts.length)], '127.0.0.1');
      });
      if (answered) return;
    }
    throw new Error('The name servers did not answer');
  }

  let ticks = 0;
  /** Renews the answers that have expired. A tenth of the clients hold theirs for up to ten TTLs. */
  async function tick() {
    const due = Array.from({ length: size }, (_, client) => client).filter((client) => {
      const ttls = client % 10 === 0 ? 1 + ((client / 10) % 10) : 1;
      return (
        held[client] === undefined || (ticks + Math.floor(client / 7)) % (ttls * ticksPerTtl) === 0
      );
    });
    ticks++;
    for (let at = 0; at < due.length; at += BATCH)
      await Promise.all(due.slice(at, at + BATCH).map(resolve));
  }
  await tick();
  return {
    tick,
    shareOf: (address: string) => held.filter((each) => each === address).length / size,
  };
}
