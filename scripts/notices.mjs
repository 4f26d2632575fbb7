import { readdirSync, readFileSync, writeFileSync } from 'node:fs';

/** Writes the licence of every package that went into a bundle. */
export function writeNotices(inputs) {
  const folders = new Set(inputs.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    const texts = readdirSync(folder)
      .filter((file) => /^licen[cs]e/i.test(file))
      .map((file) => readFileSync(`${folder}/${file}`, 'utf8').trim());
    return [`${name} ${version} (${license})`, ...texts].join('\n\n');
  });
  writeFileSync(
    'dist/THIRD-PARTY-NOTICES.txt',
    `Crewdeck includes these packages.\n\n${notices.join(`\n\n${'-'.repeat(72)}\n\n`)}\n`,
  );
}
