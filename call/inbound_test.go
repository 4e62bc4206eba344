package call

import (
	"testing"

	"offhook/configs"
)

func TestNationalDigitsOfTwoCountriesReachNeitherTenant(t *testing.T) {
	numbers := map[string]*configs.Number{}
	var trunks []*configs.Trunk
	for region, e164 := range map[string]string{"GB": "+442079460000", "DE": "+492079460000"} {
		numbers[e164] = &configs.Number{Meta: configs.Meta{ID: e164, Tenant: region}, TrunkID: "carrier"}
		trunks = append(trunks, &configs.Trunk{Meta: configs.Meta{ID: "carrier", Tenant: region}, Region: region})
	}
	find := func(e164 string) *configs.Number { return numbers[e164] }

	if number, _ := soleNumber("02079460000", trunks, find); number != nil {
		t.Errorf("ambiguous digits reached %s", number.ID)
	}
	if number, trunk := soleNumber("+442079460000", trunks, find); number == nil || trunk.Tenant != "GB" {
		t.Errorf("a number with its country code reached %v", number)
	}
	if number, _ := soleNumber("02079460000", trunks[:1], find); number == nil {
		t.Error("national digits on one trunk reached nobody")
	}
}
