package provider

// TranscriberRate is the sample rate that a Transcriber takes.
const TranscriberRate = 16000
