import Anser from 'anser';
import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useState } from 'preact/hooks';
import { formatBytes } from '../../core/text';
import { EXCERPT_BYTES, type LogMatch, type RecordFile, type Window } from '../../protocol/panel';
import { Button, Empty } from '../controls';
import { useExcerpt } from '../excerpt';
import { useFollowing } from '../follow';
import { host } from '../host';

const MOST_PIECES = 2000;

function coloured(text: string): (JSX.Element | string)[] {
  if (!text.includes('\u001b')) return [text];
  const pieces = Anser.ansiToJson(text, { use_classes: true, remove_empty: true });
  if (pieces.length > MOST_PIECES) return [pieces.map(({ content }) => content).join('')];
  return pieces.map(({ content, fg }, index) => {
    const name = /^ansi-[a-z-]+$/.test(fg ?? '') && fg.replace(/-(\w)/g, (_, letter: string) => letter.toUpperCase());
    return name ? (
      <span key={index} style={{ color: `var(--vscode-terminal-${name})` }}>
        {content}
      </span>
    ) : (
      content
    );
  });
}

/** A log is shown a page at a time, from its end, and searched on disk. */
export function Log({ file, live }: { file: RecordFile; live: boolean }): JSX.Element {
  const [from, setFrom] = useState<Window['from']>('end');
  const [found, setFound] = useState<{ text: string; matches: LogMatch[] }>();
  const excerpt = useExcerpt(file, from, live && from === 'end');
  const following = useFollowing<HTMLPreElement>(from === 'end', excerpt);
  const content = useMemo(() => coloured(excerpt?.text ?? ''), [excerpt]);
  useLayoutEffect(() => {
    following.ref.current?.scrollTo(0, from === 'end' ? following.ref.current.scrollHeight : 0);
  }, [from]);

  const search = async (text: string): Promise<void> =>
    setFound(text ? { text, matches: await host.search(file, text).catch(() => []) } : undefined);
  const goTo = (offset: number): void => {
    setFound(undefined);
    setFrom(offset);
  };
  const isPaged = excerpt !== undefined && excerpt.size > EXCERPT_BYTES;
  return (
    <div class="log">
      <div class="row">
        <input
          type="search"
          placeholder="Search the whole log (Enter)"
          aria-label="Search the whole log"
          onKeyDown={(event) => event.key === 'Enter' && search(event.currentTarget.value)}
          onInput={(event) => event.currentTarget.value || setFound(undefined)}
        />
        {isPaged && (
          <span class="muted">{`${formatBytes(excerpt.start)} to ${formatBytes(excerpt.end)} of ${formatBytes(excerpt.size)}`}</span>
        )}
        {Boolean(excerpt?.start) && (
          <Button
            icon="arrow-up"
            label="Earlier"
            does={() => goTo(Math.max(0, (excerpt?.start ?? 0) - EXCERPT_BYTES))}
          />
        )}
        {isPaged && from !== 'end' && (
          <Button
            icon="arrow-down"
            label="Later"
            does={() => setFrom(excerpt.end + EXCERPT_BYTES >= excerpt.size ? 'end' : excerpt.end)}
          />
        )}
        {from !== 'end' && <Button icon="fold-down" label="Go to the End" does={() => setFrom('end')} />}
      </div>
      {found ? (
        <div class="matches">
          {!found.matches.length && <Empty>The log has no “{found.text}”.</Empty>}
          {found.matches.map(({ offset, line, text }) => (
            <button key={offset} type="button" onClick={() => goTo(Math.max(0, offset - 200))}>
              <span class="muted">{line}</span> {Anser.ansiToText(text)}
            </button>
          ))}
        </div>
      ) : (
        <pre class="plain" {...following}>
          {content}
        </pre>
      )}
    </div>
  );
}
