import { closeSync, mkdirSync, openSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command } from 'commander';
import { delegationRecords, isDocumentationAddress } from './doctor/name-servers.ts';
import { CONFIG_FILE, readNameServers, readNewZone, starterFiles } from './doctor/starter.ts';
import { messageOf, OperatorError } from '../model/problem.ts';
import { print } from './print.ts';
import { shellWord } from './clients/text.ts';

export function initCommand(): Command {
  return new Command('init')
    .description('Write a starting configuration and zone file')
    .argument('<zone>', 'the zone to serve, such as gslb.example.com')
    .option('--dir <dir>', 'the folder to write to', '.')
    .option(
      '--ns <name[=address,...]>',
      'a name server, with its addresses if it is inside the zone; repeatable',
      (text: string, earlier: string[] = []) => [...earlier, text],
    )
    .action(runInit);
}

function runInit(zoneText: string, options: { dir: string; ns?: string[] }): void {
  const zone = readNewZone(zoneText);
  const servers = readNameServers(zone, options.ns);
  const written = writeAllOrNone(options.dir, starterFiles(zone, servers, new Date()));
  const config = shellWord(join(options.dir, CONFIG_FILE));
  const placeholders = [...servers.values()].flat().some(isDocumentationAddress);
  const indent = (lines: string[]): string => lines.map((line) => `\n  ${line}`).join('');
  const paragraphs = [
    `Wrote ${written.join(' and ')}.`,
    `Try it:${indent([`spillway serve --config ${config}`, `dig @127.0.0.1 -p 5300 www.${zone}`])}`,
    placeholders &&
      "The name servers' addresses are placeholders. Put the real ones in the zone file and below.",
    'When the name servers answer on port 53, add these records to the parent zone:' +
      indent(delegationRecords(zone, servers)),
    `Then check the delegation:${indent([`spillway doctor ${zone} --config ${config}`])}`,
  ];
  print(paragraphs.filter(Boolean).join('\n\n').split('\n'));
}

function writeAllOrNone(directory: string, files: Map<string, string>): string[] {
  const written: string[] = [];
  try {
    mkdirSync(directory, { recursive: true });
    for (const [name, text] of files) {
      const path = join(directory, name);
      const descriptor = openSync(path, 'wx');
      written.push(path);
      writeFileSync(descriptor, text);
      closeSync(descriptor);
    }
    return written;
  } catch (error) {
    for (const path of written) rmSync(path);
    const { code, path } = error as NodeJS.ErrnoException;
    const cause = code === 'EEXIST' ? `${path} already exists` : messageOf(error);
    throw new OperatorError(`Nothing was written: ${cause}. Choose another folder with --dir.`);
  }
}
