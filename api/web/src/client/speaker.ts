/** Plays the agent's voice, and deals with a browser that refuses to. */
export class Speaker {
  readonly #audio = new Audio();
  readonly #blocked: () => boolean;
  #button: HTMLButtonElement | undefined;

  /** blocked is told of a refusal, and returns whether to show the default button. */
  constructor(blocked: () => boolean) {
    this.#blocked = blocked;
  }

  start(stream: MediaStream): void {
    this.#audio.srcObject = stream;
    // The autoplay attribute fails in silence, where play() says that it was refused.
    this.resume().catch((error: unknown) => {
      const refused = error instanceof DOMException && error.name === 'NotAllowedError';
      if (refused && this.#audio.srcObject && this.#blocked()) this.#showButton();
    });
  }

  async resume(): Promise<void> {
    if (!this.#audio.srcObject) return;
    await this.#audio.play();
    this.#button?.remove();
  }

  stop(): void {
    this.#audio.srcObject = null;
    this.#button?.remove();
  }

  #showButton(): void {
    const button = document.createElement('button');
    this.#button = button;
    button.type = 'button';
    button.className = 'offhook-sound';
    button.textContent = 'Turn sound on';
    // Set through the CSSOM, which a page's Content-Security-Policy allows.
    button.style.cssText = `position: fixed; z-index: 2147483647; bottom: 24px; left: 50%; transform: translateX(-50%); padding: 12px 24px;
      border: 2px solid #fff; border-radius: 24px; background: #111; color: #fff; font: 600 16px system-ui, sans-serif; cursor: pointer`;
    button.addEventListener('click', () => void this.resume());
    document.body.append(button);
  }
}
