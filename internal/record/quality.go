package record

// Quality is how well a call's audio crossed the network.
type Quality struct {
	Codec           string  `json:"codec" doc:"The last codec agreed."`
	PacketsSent     int     `json:"packets_sent"`
	PacketsReceived int     `json:"packets_received"`
	PacketsLost     int     `json:"packets_lost" doc:"Packets from the far end that never arrived."`
	LossPercent     float64 `json:"loss_percent"`
	JitterMS        float64 `json:"jitter_ms" doc:"The mean jitter of the packets received."`
	// The far end's view is known only from its RTCP.
	RemoteLossPercent *float64 `json:"remote_loss_percent,omitempty" doc:"The loss that the far end reported. Absent if it sent no RTCP report."`
	RemoteJitterMS    *float64 `json:"remote_jitter_ms,omitempty" doc:"The jitter that the far end last reported."`
	RoundTripMS       *float64 `json:"round_trip_ms,omitempty" doc:"The mean round trip, measured with RTCP."`
	MOS               float64  `json:"mos,omitempty" doc:"An estimate, from 1 to 4.4, for the worse direction. It rates the network, not the codec. Absent if no audio arrived."`
}
