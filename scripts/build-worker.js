// Joins the modules and packages of each of a node's processes into one file. A running node then
// needs nothing else that an install replaces. It also starts sooner, and V8 inlines constants and
// calls within a module far better than across imports, which makes an answer about a fifth cheaper.
import { writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { build, Visitor } from 'vite';
import { SUPERVISOR_PROTOCOL } from '../dist/system/release.js';

const WORKER = 'dns/serve/worker';
const PROGRAMS = [
  'node/control',
  WORKER,
  'catalog/sources/load-job',
  'catalog/sources/transfer-job',
  'steering/geo/compile-job',
  'steering/geo/locate-job',
  'operations/survey-job',
];

/** With a module's own `require` gone, what it asks for is joined too, and still run at first use. */
const joinRequired = {
  name: 'join-required',
  transform: {
    filter: { code: 'const require = createRequire' },
    handler: (code) => code.replace('const require = createRequire(import.meta.url);', ''),
  },
};

/** Fastify and its plugins ask for these, for features that the API leaves off. */
const UNUSED = /^(@fastify\/(ajv|fast-json-stringify)-compiler|light-my-request|yaml)$/;

const leaveOutUnused = {
  name: 'leave-out-unused',
  enforce: 'pre',
  resolveId: {
    filter: { id: UNUSED },
    handler: (id, importer) =>
      /node_modules\/@?fastify\//.test(importer) ? `\0unused:${id}` : null,
  },
  load: { filter: { id: /^\0unused:/ }, handler: () => 'export {};' },
};

/** V8 keeps a program's source, at two bytes a character if a single one is not ASCII. */
const keepToAscii = {
  name: 'keep-to-ascii',
  generateBundle(_options, files) {
    const escape = (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`;
    for (const file of Object.values(files))
      file.code = file.code.replace(/[\x80-\uffff]/g, escape);
  },
};

/**
 * Node 20 gives each result of `{ ...old, more }` a hidden class of its own, which is slow to make,
 * to read and to collect. A literal that starts with anything but a spread shares one.
 */
const shareShapes = {
  name: 'share-shapes',
  renderChunk(code) {
    const cuts = [0];
    new Visitor({
      ObjectExpression({ start, properties }) {
        if (properties.length > 1 && properties[0].type === 'SpreadElement') cuts.push(start + 1);
      },
    }).visit(this.parse(code));
    return cuts.map((cut, at) => code.slice(cut, cuts[at + 1])).join('__proto__:Object.prototype,');
  },
};

/**
 * A function's name could be given another value, so V8 checks it at every call, even an inlined one.
 * A constant needs no check. The functions go first, which keeps them hoisted.
 */
const fixFunctions = {
  name: 'fix-functions',
  renderChunk(code) {
    const statements = this.parse(code).body;
    const isFunction = ({ type }) => type === 'FunctionDeclaration';
    const textOf = ({ start, end }) => code.slice(start, end);
    return [
      ...statements.filter(isFunction).map((one) => `const ${one.id.name} = ${textOf(one)};`),
      ...statements.filter((one) => !isFunction(one)).map(textOf),
    ].join('\n');
  },
};

const sourceOf = (module) => resolve(`src/${module}.ts`);

/** The modules in `apart` stay files of their own. */
function bundle(program, apart = [], output = {}) {
  return build({
    configFile: false,
    logLevel: 'warn',
    plugins: [
      ...[leaveOutUnused, joinRequired, shareShapes, keepToAscii],
      program === WORKER && fixFunctions,
    ],
    ssr: { noExternal: true },
    build: {
      ssr: `src/${program}.ts`,
      outDir: `dist/${dirname(program)}`,
      emptyOutDir: false,
      target: 'node20',
      rolldownOptions: {
        external: (id) => apart.some((module) => id === sourceOf(module)),
        treeshake: { moduleSideEffects: (id) => id.includes('node_modules') },
        makeAbsoluteExternalsRelative: false,
        output: {
          paths: (id) => {
            const kept = apart.find((module) => id === sourceOf(module));
            return kept ? `../${kept}.js` : id;
          },
          topLevelVar: false,
          codeSplitting: false,
          comments: { jsdoc: false },
          ...output,
        },
      },
    },
  });
}

await Promise.all([
  ...PROGRAMS.map((program) => bundle(program)),
  // The command loads this one, and knows its errors by their class.
  bundle('node/supervisor', ['model/problem']),
  // In parts, so that each subcommand still loads only its own work.
  bundle('cli/program', ['model/problem', 'node/supervisor'], {
    codeSplitting: true,
    chunkFileNames: 'part-[name]-[hash].js',
  }),
]);
writeFileSync(
  'dist/programs.json',
  JSON.stringify({ protocol: SUPERVISOR_PROTOCOL, programs: PROGRAMS }),
);
