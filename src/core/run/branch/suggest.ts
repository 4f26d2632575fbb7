import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { slug } from '../../text';
import { branchesInTheWay, uncommittedFiles } from '../../workspace/branch';
import { requireRepository } from '../../workspace/checkout-base';

const MOST_WORDS = 6;

/** Each installs just what its lockfile says. */
const INSTALLERS = {
  'pnpm-lock.yaml': 'pnpm install --frozen-lockfile',
  'yarn.lock': 'yarn install --frozen-lockfile',
  'bun.lock': 'bun install --frozen-lockfile',
  'bun.lockb': 'bun install --frozen-lockfile',
  'package-lock.json': 'npm ci',
  'uv.lock': 'uv sync --frozen',
  'poetry.lock': 'poetry install',
  'Pipfile.lock': 'pipenv sync --dev',
  'Gemfile.lock': 'bundle install',
  'composer.lock': 'composer install',
};

export function suggestSetup(root: string): { lockfile: string; command: string } | undefined {
  const [lockfile, command] = Object.entries(INSTALLERS).find(([name]) => existsSync(join(root, name))) ?? [];
  return lockfile && command ? { lockfile, command } : undefined;
}

/** A free name from the first words of `about`, and the changes that a new branch would lack. */
export async function suggestBranch(root: string, about: string): Promise<{ name: string; uncommitted: string[] }> {
  const { top } = await requireRepository(root);
  const [line = ''] = about.trim().split('\n', 1);
  const stem = slug(line.slice(0, 200).normalize('NFKD').replace(/\p{M}/gu, '').replace(/[._]/g, ' '))
    .split('-')
    .slice(0, MOST_WORDS)
    .join('-');
  let name = stem;
  for (let count = 2; name === 'latest' || (await branchesInTheWay(root, name)).length; count++)
    name = `${stem}-${count}`;
  return { name, uncommitted: await uncommittedFiles(top) };
}
