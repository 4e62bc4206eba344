// Builds dist/, which is committed and embedded in the binary.
import { cp, readFile, rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

const shared = { bundle: true, format: 'esm', target: 'es2022', outdir: 'dist', logLevel: 'warning' };

await rm('dist', { recursive: true, force: true });
await cp('static', 'dist', { recursive: true });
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
await writeFile('dist/console/licences.txt', (await Promise.all(Object.keys(dependencies).map(licence))).join('\n\n'));
