package resolver

import (
	"testing"

	"offhook/configs"
	"offhook/internal/record"
)

const ours, ourOther, ada, bob, switchboard = "+14155550100", "+14155550199", "+14155550101", "+14155550102", "+14155550150"

func identify(id CallerID, trunk configs.Trunk) Caller {
	trunk.ID = "pbx"
	number := &configs.Number{Meta: configs.Meta{ID: ours}, SharedCallerIDs: []string{switchboard, "100"}}
	return Identify(id, &trunk, number, func(e164 string) bool { return e164 == ours || e164 == ourOther })
}

func TestOneNumberIsOnePerson(t *testing.T) {
	for _, from := range []string{ada, "14155550101", "4155550101", "0014155550101", "tel:+1-415-555-0101", "(415) 555 0101", ada + ";cpc=unknown"} {
		if got := identify(CallerID{From: from}, configs.Trunk{}); got != (Caller{ada, record.Identity{OurNumber: ours, TheirNumber: ada}}) {
			t.Errorf("%q is %+v", from, got)
		}
	}
}

func TestWithheldCallersAreStrangers(t *testing.T) {
	for _, from := range []string{
		"", "anonymous", "Anonymous", "Restricted", "unavailable", "UNKNOWN", "private", "withheld", "blocked", "No Caller ID", "anonimo", "unbekannt",
		"asterisk", "0", "0000", "0000000000", "+10000000000", "+266696687", "266696687", "+7378742833", "+17378742833", "+2562533", "+8656696",
		"+86282452253", "1234567890", "+11234567890", "9999999999", "+19999999999",
	} {
		if got := identify(CallerID{From: from}, configs.Trunk{NamedCallers: true}); got != (Caller{}) {
			t.Errorf("%q is %+v", from, got)
		}
	}
}

func TestIdentify(t *testing.T) {
	known := func(number string) Caller {
		return Caller{number, record.Identity{OurNumber: ours, TheirNumber: number}}
	}
	inTrunk := func(name string) Caller {
		return Caller{name, record.Identity{OurNumber: ours, TheirNumber: name, TrunkID: "pbx"}}
	}
	var plain configs.Trunk
	trusted := configs.Trunk{TrustAsserted: true}
	for name, test := range map[string]struct {
		id    CallerID
		trunk configs.Trunk
		want  Caller
	}{
		"asserted and trusted":     {CallerID{From: bob, Asserted: "4155550101"}, trusted, known(ada)},
		"asserted, not trusted":    {CallerID{From: bob, Asserted: ada}, plain, known(bob)},
		"trusted, not asserted":    {CallerID{From: bob}, trusted, known(bob)},
		"asserted but anonymous":   {CallerID{From: "anonymous", Asserted: ada}, trusted, Caller{}},
		"privacy asked for":        {CallerID{From: ada, Withheld: true}, plain, Caller{}},
		"failed validation":        {CallerID{From: ada, Failed: true}, plain, Caller{Number: ada}},
		"the trunk's region":       {CallerID{From: "02079460958"}, configs.Trunk{Region: "GB"}, known("+442079460958")},
		"no area code":             {CallerID{From: "5550101"}, plain, Caller{Number: "5550101"}},
		"extension":                {CallerID{From: "1001"}, plain, inTrunk("1001")},
		"shared extension":         {CallerID{From: "100"}, plain, Caller{Number: "100"}},
		"user name":                {CallerID{From: "ada"}, plain, Caller{Number: "ada"}},
		"user name that counts":    {CallerID{From: "ada"}, configs.Trunk{NamedCallers: true}, inTrunk("ada")},
		"our own number":           {CallerID{From: "4155550199"}, plain, Caller{Number: ourOther}},
		"switchboard":              {CallerID{From: "4155550150"}, plain, Caller{Number: switchboard}},
		"the forwarder's number":   {CallerID{From: bob, Forwarders: []string{ada, "4155550102"}}, plain, Caller{Number: bob}},
		"forwarded by another one": {CallerID{From: ada, Forwarders: []string{bob}}, plain, known(ada)},
	} {
		if got := identify(test.id, test.trunk); got != test.want {
			t.Errorf("%s: %+v, want %+v", name, got, test.want)
		}
	}
}

func TestContactsAreNeverConfused(t *testing.T) {
	seen := map[string]bool{}
	for _, salt := range []string{"one tenant's", "another's"} {
		for _, identity := range []record.Identity{
			{}, {}, {Key: ada}, {Key: ours + ada}, {OurNumber: ours, TheirNumber: ada}, {OurNumber: ourOther, TheirNumber: ada}, {OurNumber: ada, TheirNumber: ours},
			{OurNumber: ours, TheirNumber: "1001", TrunkID: "a"}, {OurNumber: ours, TheirNumber: "1001", TrunkID: "b"},
		} {
			contact := NewContact("tenant", salt, identity)
			if found := NewContact("tenant", salt, identity).ID == contact.ID; seen[contact.ID] || found == contact.SingleUse {
				t.Errorf("%+v: shared %v, found again %v", contact, seen[contact.ID], found)
			}
			seen[contact.ID] = true
		}
	}
}
