#!/usr/bin/env node
import { Command } from 'commander';
import { OperatorError } from '../model/problem.ts';
import { VERSION } from '../system/package.ts';

const program = new Command('spillway').description('A global DNS load balancer').version(VERSION);

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof OperatorError)) throw error;
  console.error(error.message);
  process.exit(1);
}
