import { createStore } from './store';

const item = 'offhook.theme';

export const themes = ['system', 'light', 'dark'] as const;
export const theme = createStore<string>('system');

theme.listeners.add((name) => {
  document.documentElement.dataset.theme = name;
  localStorage.setItem(item, name);
});
theme.set(localStorage.getItem(item) ?? 'system');
