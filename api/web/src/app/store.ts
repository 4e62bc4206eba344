import { useLayoutEffect, useState } from 'preact/hooks';

export type Store<T> = ReturnType<typeof createStore<T>>;

/** A value that lives outside any component. */
export function createStore<T>(value: T) {
  const listeners = new Set<(value: T) => void>();
  return {
    listeners,
    get: () => value,
    set(next: T) {
      value = next;
      for (const listener of listeners) listener(next);
    },
  };
}

export function useStore<T>(store: Store<T>): T {
  const [, show] = useState(store.get());
  useLayoutEffect(() => {
    store.listeners.add(show);
    show(store.get());
    return () => store.listeners.delete(show);
  }, [store]);
  return store.get();
}
