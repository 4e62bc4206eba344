import { useCallback, useEffect, useRef, useState } from 'preact/hooks';
import { get, getAll } from './http';

export type Loading<T> = { data?: T; error?: Error; reload: () => void };

/** Loads url, and again at an interval while the tab is visible. Old data stays until the new arrives. */
export function useGet<T>(url: string, everyMs = 0, load: (url: string) => Promise<T> = get): Loading<T> {
  const [state, setState] = useState<{ url?: string; data?: T; error?: Error }>({});
  const latest = useRef(0);
  const reload = useCallback(() => {
    const turn = ++latest.current;
    load(url).then(
      (data) => turn === latest.current && setState({ url, data }),
      (error) => turn === latest.current && setState((old) => ({ url, error, data: old.url === url ? old.data : undefined })),
    );
  }, [url, load]);
  useEffect(reload, [reload]);
  useEffect(() => {
    if (!everyMs) return;
    const timer = setTimeout(function poll() {
      if (document.hidden) document.addEventListener('visibilitychange', reload, { once: true });
      else reload();
    }, everyMs);
    return () => {
      clearTimeout(timer);
      document.removeEventListener('visibilitychange', reload);
    };
  });
  return state.url === url ? { ...state, reload } : { reload };
}

export const useAll = <T>(url: string) => useGet<T[]>(url, 0, getAll);

/** Runs one action at a time, and keeps its failure for the page to show. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  async function run(action: () => Promise<unknown>) {
    if (state.busy) return;
    setState({ busy: true });
    try {
      await action();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error: error as Error });
    }
  }
  return { ...state, run };
}
