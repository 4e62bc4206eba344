package launch

import "testing"

func TestReservationsDoNotOverlap(t *testing.T) {
	owner := map[int]int{}
	for count := 1; count < 300; count += 31 {
		ports, err := ReservePorts(count)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(ports.Release)
		if ports.High-ports.Low+1 < count || ports.Low%2 != 0 {
			t.Fatalf("asked for %d ports and got %d-%d", count, ports.Low, ports.High)
		}
		for port := ports.Low; port <= ports.High; port++ {
			if other, taken := owner[port]; taken {
				t.Fatalf("port %d is in the reservations of %d and of %d", port, other, count)
			}
			owner[port] = count
		}
	}
	if _, err := ReservePorts(1 << 16); err == nil {
		t.Fatal("reserved more ports than there are")
	}
}
