// Builds dist/, which is committed and embedded in the binary, or else the empty folder that is named.
import { cp, readFile, rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

const [, , named] = process.argv;
const outdir = named ?? 'dist';
const shared = { bundle: true, format: 'esm', target: 'es2022', outdir, logLevel: 'warning' };

if (!named) await rm(outdir, { recursive: true, force: true });
await cp('static', outdir, { recursive: true });
await build({ ...shared, entryPoints: { offhook: 'src/client/index.ts' } });
await build({
  ...shared,
  entryPoints: [
    { in: 'src/main.tsx', out: 'console/console' },
    { in: 'src/styles/index.css', out: 'console/console' },
  ],
  minify: true,
  loader: { '.woff2': 'file' },
  assetNames: 'console/[name]',
});

const { dependencies } = JSON.parse(await readFile('package.json', 'utf8'));
const licence = async (name) => `${name}\n\n${await readFile(`node_modules/${name}/LICENSE`, 'utf8')}`;
await writeFile(`${outdir}/console/licences.txt`, (await Promise.all(Object.keys(dependencies).map(licence))).join('\n\n'));
