package turn

import (
	"maps"
	"slices"
	"strings"
)

// A lexicon holds the words of one language that say something about turns. Phrases are written
// without their spaces.
type lexicon struct {
	fillers    set // the sound of thinking, or a recogniser's spelling of a cough
	asides     set // said while listening, and never a reason to stop
	agreements set // the same, but an answer after a question
	objections set // a reason to stop, however briefly it is said
	leads      set // a sentence cannot end on them
	leanings   set // a sentence seldom ends on them, though a question may
	numbers    set // and the words that go between them

	listening []string // the asides and agreements, in order

	determiners set // they open a noun phrase
	definites   set // those of them that usually open a subject
	modifiers   set // they come between a determiner and its noun
}

type set map[string]bool

func setOf(words string) set {
	members := set{}
	for word := range strings.FieldsSeq(words) {
		members[word] = true
	}
	return members
}

// A vocabulary is what one language adds to the sounds that all of them share.
type vocabulary struct {
	fillers, asides, agreements, objections, leads, leanings, numbers, indefinites, definites, modifiers string
	// Praise is an agreement, alone or after a frame: "great", "that's great", "sounds great".
	praise, frames string
}

func (v vocabulary) lexicon() *lexicon {
	var framed strings.Builder
	for praise := range strings.FieldsSeq(v.praise) {
		for frame := range strings.FieldsSeq(v.frames) {
			framed.WriteString(" " + frame + praise)
		}
	}
	l := &lexicon{
		fillers:    setOf("hm hmm hmmm hum mm mmm uh uhm umm ahem ugh " + v.fillers),
		asides:     setOf("oh ah aah ooh eh huh ha haha wow " + v.asides),
		agreements: setOf("ok okay mhm mhmm mmhm mmhmm umhum umhm umhmm uhhum uhhuh aha ahha " + v.agreements + " " + v.praise + framed.String()),
		objections: setOf("stop " + v.objections),
		leads:      setOf(v.leads), leanings: setOf(v.leanings), numbers: setOf(v.numbers),
		determiners: setOf(v.indefinites + " " + v.definites), definites: setOf(v.definites), modifiers: setOf(v.modifiers),
	}
	l.listening = slices.AppendSeq(slices.Collect(maps.Keys(l.asides)), maps.Keys(l.agreements))
	slices.Sort(l.listening)
	return l
}

var anyLanguage = vocabulary{}.lexicon()

var lexicons = map[string]*lexicon{
	"en": vocabulary{
		fillers: "um er erm",
		asides: "hello hi hey goodmorning goodafternoon goodevening bye byebye goodbye youtoo well then really whoa aw aww ohh ahh phew gosh goodness mygoodness ohmy ohmygod ohdear " +
			"thanks thankyou thanksalot thankssomuch thanksverymuch thankyousomuch thankyouverymuch thanksforthat manythanks cheers " +
			"appreciateit appreciatethat iappreciateit iappreciatethat muchappreciated thankgoodness " +
			"isee iseenow iseewhatyoumean ihearyou ifollow imwithyou imlistening imfollowing isthatso isthatright youdontsay nokidding " +
			"makessense thatmakessense itmakessense thathelps thatexplainsit thatsarelief whatarelief gladtohearit goodpoint fairpoint noted " +
			"thatdoesmakesense makesperfectsense makessensetome iseethat iseeyourpoint igetyou igetthat iunderstandthat iunderstandnow ifollowyou withyou sofar " +
			"iknowwhatyoumean imhere imstillhere stillhere yourewelcome thatskindofyou ohmygosh ohboy blimey crikey",
		agreements: "yes yeah yea yah ya yep yup aye sure surething forsure ofcourse exactly precisely indeed quite quiteso absolutely " +
			"definitely certainly totally naturally agreed iagree gotit igotit ivegotit igetit gotthat gotcha gotyou gotya understood iunderstand " +
			"iknow ibet iguess iguessso isuppose isupposeso ithoughtso rightyouare righto alrighty okeydokey okiedokie roger rogerthat copythat willdo " +
			"verywell fairenough goodenough goodstuff goodidea gooddeal niceone thatsit thatworks worksforme thatworksforme thatllwork thatshouldwork " +
			"suitsme thatlldo soundslikeaplan noworries nobother nodoubt allgood okeydoke yessir yesmaam goon goahead carryon keepgoing pleasegoon",
		praise: "good great fine right alright allright okay ok true correct fair nice cool lovely perfect excellent wonderful brilliant fantastic " +
			"awesome amazing terrific super superb splendid marvellous marvelous fabulous beautiful grand neat ideal interesting " +
			"helpful useful handy convenient clear easy reasonable understandable kind encouraging reassuring " +
			"goodtoknow goodtohear nicetoknow nicetohear greattohear goodnews greatnews noproblem notaproblem notbad nottoobad finebyme finewithme",
		frames: "thats thatis its thatllbe thatdbe thatwouldbe sounds thatsounds seems looks very so pretty quite how youre " +
			"thatsvery thatsreally thatsso thatspretty thatsquite thatsall thatsabsolutely thatstotally thatsperfectly thatshouldbe really nothats noits",
		objections: "wait actually no nope not what sorry pardon hold hang but why when where which who how help wrong cancel repeat again operator agent human " +
			"person representative manager back slow slower louder listen excuse moment question enough quiet skip next never " +
			"me my your you're don't can't didn't won't isn't please",
		leads: "a an the my your our their its every and or but because if than whether unless although " +
			"i i'm it's i'd i'll i've we're we'd we'll we've you're they're he's she's there's",
		leanings: "to of for with at from about into onto in on by as since until during between through around after before " +
			"is are was were am be been being has have had will would could should can may might must does did " +
			"we they he she his very just really also currently probably usually never some any another which what " +
			"want wanted need like get take make give send tell bring keep said told " +
			"not cannot doesn't isn't wasn't aren't hasn't having these those such each without over under within per via while when so " +
			"needs needed wants got gets getting took takes taking made makes making gave gives giving sent sends sending tells brought kept says " +
			"put puts buy bought receive received use uses using find found lost try tried trying add include includes contain contains " +
			"require requires enter provide select choose press seem seems become became wondering looking going supposed",
		indefinites: "a an another",
		definites:   "the my your our their",
		modifiers: "new old large small big little long short cheap cheaper cheapest different other same whole entire next last first second " +
			"previous current following nearest earliest latest earlier later better bigger smaller good bad wrong correct extra full main only monthly",
		numbers: "zero oh one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen " +
			"nineteen twenty thirty forty fifty sixty seventy eighty ninety hundred thousand double triple dash dot point",
	}.lexicon(),
	"es": vocabulary{
		fillers: "em ehm", asides: "hola gracias muchasgracias vaya yaveo entiendo yaentiendo comprendo anda enserio deverdad nomediga tienesentido",
		agreements: "sí si vale ajá ya deacuerdo exacto exactamente porsupuesto desdeluego claroquesí entendido asíes esoes dale listo siga adelante nohayproblema",
		praise:     "bien bueno claro cierto verdad correcto perfecto genial estupendo excelente fenomenal interesante", frames: "muy qué es está estámuy suena meparece",
		objections: "no espera espere para pare perdón perdone qué cómo pero oiga",
		leads:      "el la los las un unos unas mi mis tu tus su sus nuestro nuestra y e o u pero porque que de del a al en con por sin desde hasta",
		leanings:   "una para es son era está estoy tengo quiero quería quisiera necesito me se le muy como cuando pues",
		numbers:    "cero uno dos tres cuatro cinco seis siete ocho nueve diez once doce veinte treinta cuarenta cincuenta sesenta setenta ochenta noventa cien ciento mil guion punto arroba",
	}.lexicon(),
	"fr": vocabulary{
		fillers: "euh heu hum", asides: "bonjour allô merci mercibeaucoup jevois jecomprends ahbon vraiment bah ben",
		agreements: "oui ouais daccord voilà exactement entendu compris biensûr toutàfait cestça eneffet effectivement absolument çamarche çava allezy pasdeproblème pasdesouci",
		praise:     "bien bon vrai clair noté parfait super génial excellent formidable intéressant", frames: "très cest cesttrès",
		objections: "non attendez attends arrêtez pardon quoi comment mais",
		leads:      "les des du de au aux à mon ma mes ton ta tes sa ses notre votre nos vos cette et ou mais car que parce dans sur chez je j'ai",
		leanings:   "le la un une ce pour avec sans par en est suis sont c'est voudrais veux très si quand qui donc",
		numbers:    "zéro un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze seize vingt vingts trente quarante cinquante soixante cent mille tiret point arobase",
	}.lexicon(),
	"de": vocabulary{
		fillers: "äh ähm öh öhm", asides: "hallo danke dankeschön vielendank ach achso verstehe ichverstehe echt wirklich na gutzuwissen machtsinn",
		agreements: "ja jaja jawohl genau allesklar stimmt dasstimmt natürlich sicher verstanden einverstanden gern gerne passt keinproblem",
		praise:     "gut schön richtig klar inordnung super prima toll perfekt wunderbar ausgezeichnet interessant", frames: "sehr ist dasist klingt dasklingt",
		objections: "nein nee halt stopp warte warten moment was wie aber entschuldigung",
		leads:      "und oder aber weil dass ob wenn sondern einen einem einer eines mein meinen meinem meiner dem des im am zum zur vom beim für von",
		leanings:   "der die das den eine meine ich wir mit bei nach in sehr möchte hätte brauche",
		numbers:    "null eins zwei zwo drei vier fünf sechs sieben acht neun zehn elf zwölf zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig hundert tausend strich punkt",
	}.lexicon(),
	"pt": vocabulary{
		fillers: "hum ahn hã", asides: "olá oi alô obrigado obrigada muitoobrigado muitoobrigada entendi entendo percebo sei nossa sério fazsentido",
		agreements: "sim tá pois poisé isso issomesmo aham uhum exato exatamente beleza comcerteza combinado entendido semproblema",
		praise:     "bom bem certo claro verdade perfeito ótimo legal excelente interessante", frames: "muito que é tá está tudo",
		objections: "não espera espere pera para pare desculpe quê como mas",
		leads:      "o a os as uns umas e ou mas porque de do da dos das em no na nos nas ao à com por pelo pela sem",
		leanings:   "um uma meu minha seu sua que para pra se eu é estou tenho quero queria gostaria preciso quando",
		numbers:    "zero um dois duas três quatro cinco seis meia sete oito nove dez onze doze vinte trinta quarenta cinquenta sessenta setenta oitenta noventa cem cento mil traço ponto arroba",
	}.lexicon(),
	"it": vocabulary{
		fillers: "ehm", asides: "ciao pronto grazie graziemille capisco capito hocapito davvero ecco hasenso",
		agreements: "sì si certo certamente esatto esattamente già daccordo infatti appunto assolutamente nessunproblema",
		praise:     "bene benissimo bello giusto vero chiaro perfetto ottimo fantastico interessante", frames: "molto che è va tutto",
		objections: "no aspetta aspetti fermo scusi scusa cosa come ma",
		leads:      "il lo la i gli le un e ed o ma che di del della dei delle a al alla da dal in nel nella con su per tra",
		leanings:   "una mio mia suo sua se perché è sono ho vorrei voglio devo mi quando quindi",
		numbers:    "zero uno due tre quattro cinque sei sette otto nove dieci undici dodici venti trenta quaranta cinquanta sessanta settanta ottanta novanta cento mille trattino punto chiocciola",
	}.lexicon(),
	"nl": vocabulary{
		fillers: "ehm euh", asides: "hallo hoi bedankt dankje danku dankjewel dankuwel ikbegrijphet iksnaphet echt goedomteweten",
		agreements: "ja jaja jazeker oké precies klopt datklopt inderdaad zeker natuurlijk begrepen akkoord geenprobleem",
		praise:     "goed prima juist mooi fijn leuk duidelijk helder perfect top super geweldig interessant", frames: "heel is datis klinkt datklinkt",
		objections: "nee wacht ho sorry wat hoe maar",
		leads:      "de een mijn jouw uw onze en of omdat want als",
		leanings:   "het maar dat van voor met naar in bij om te ik wij wil heb heel graag",
		numbers:    "nul één twee drie vier vijf zes zeven acht negen tien elf twaalf twintig dertig veertig vijftig zestig zeventig tachtig negentig honderd duizend streepje punt apenstaartje",
	}.lexicon(),
}

// Backchannels returns the phrases that show that a caller is listening, without spaces or apostrophes.
func Backchannels(language string) []string {
	words := lexiconOf(language)
	return slices.AppendSeq(slices.Clone(words.listening), maps.Keys(words.fillers))
}

func lexiconOf(language string) *lexicon {
	base, _, _ := strings.Cut(strings.ToLower(language), "-")
	if words := lexicons[base]; words != nil {
		return words
	}
	return anyLanguage
}
