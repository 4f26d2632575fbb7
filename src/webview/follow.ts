import type { RefObject } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';

/** For a box that scrolls: while `live`, it stays at the end of its `content`, unless the user has scrolled up. */
export function useFollowing<Box extends HTMLElement>(
  live: boolean,
  content: unknown,
): { ref: RefObject<Box | null>; onScroll(event: { currentTarget: Box }): void } {
  const ref = useRef<Box>(null);
  const isAtEnd = useRef(true);
  useLayoutEffect(() => {
    if (live && isAtEnd.current) ref.current?.scrollTo(0, ref.current.scrollHeight);
  }, [live, content]);
  return {
    ref,
    onScroll({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) {
      isAtEnd.current = scrollHeight - scrollTop - clientHeight < 40;
    },
  };
}
