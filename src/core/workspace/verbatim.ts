import { homedir } from 'node:os';
import * as path from 'node:path';
import { readIfPresent } from '../files';
import { git, type Repository } from './git';
import { isReadableIndex, readIndex } from './index-file';

const SETTINGS = '^core\\.(autocrlf|eol|symlinks|sparsecheckout|splitindex|attributesfile|ignorestat)$';
const HARMLESS_SETTING =
  /^core\.(autocrlf (false|input)|eol lf|symlinks true|(sparsecheckout|splitindex|ignorestat) false)$/;
const CONVERTS = /filter|crlf|ident|encoding/;

/** Whether Git wrote each file of a fresh checkout byte for byte as it is stored, so that its index describes them. */
export async function isCheckedOutVerbatim({ top, gitDir, commonDir }: Repository): Promise<boolean> {
  const index = path.join(gitDir, 'index');
  if (process.platform === 'win32' || !isReadableIndex(index)) return false;
  const settings = await git(['config', '--get-regexp', SETTINGS], { cwd: top, accept: [1] });
  const entries = readIndex(index, () => true);
  const attributes = [
    '/etc/gitattributes',
    path.join(process.env.XDG_CONFIG_HOME || path.join(homedir(), '.config'), 'git', 'attributes'),
    path.join(commonDir, 'info', 'attributes'),
    ...entries.flatMap(({ name }) =>
      name.endsWith('.gitattributes') ? path.join(top, Buffer.from(name, 'latin1').toString()) : [],
    ),
  ];
  return (
    settings.split('\n').every((line) => !line || HARMLESS_SETTING.test(line)) &&
    !entries.some(({ mode }) => mode === '160000') &&
    !attributes.some((file) => CONVERTS.test(readIfPresent(file) ?? ''))
  );
}
