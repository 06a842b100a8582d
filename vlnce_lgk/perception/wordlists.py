"""The closed word classes with which landmarks are found without a parser."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = _words("a an the this these those your its their his her our my another each every some any")

FUNCTION_WORDS = DETERMINERS | _words("""
    i me we us you u he she it they them yourself itself that which who what where when while whose how
    there here both all either neither no not other others same such something anything everything more most
    few several many much lot lots and or but nor so then than if as because once until till til untill unless
    though also again just only even very too quite now soon finally next afterwards immediately already still
    about above across after against ahead along alongside amid among apart around aside at atop away before
    behind below beneath beside besides between beyond by down during except for from in inside into near
    nearby of off on onto opposite out outside over past through thru throughout to toward towards under
    underneath up upon via with within without forward forwards backward backwards straight strait almost
    halfway midway downward downwards upward upwards onward onwards sideways adjacent parallel infront
    clockwise counterclockwise please ok okay well yes twice like able sure visible ready done closer further
    farther am is are was were be been being has have had having do does did will would shall should can't
    could may might must don't won't you'll you're you've you'd it's that's there's we're we'll i'm let's
    go goes going gone went enter enters entering entered proceed proceeding continue continues continuing
    veer veering follow following keep keeping take taking taken make making made see sees seeing seen get
    gets getting got come comes coming reach reaches reaching reached leave leaving arrive arriving arrived
    approach approaching climb climbing descend descending ascend ascending find found notice locate located
    situated placed kept bring give fetch tell put begin remain stay staying move moves moving moved travel
    walked turned passed stopped exited crossed headed leads lead containing contains using use need want
    says say reads
""")

VERBS = _words("""
    walk walks walking turn turns turning stop stops stopping wait waiting exit exits exiting pass passes
    passing head heading face facing step stepping stand standing cross crossing look looking leading bear
    start starting end ends ending hang circle curve round pivot rotate swing open close clean wash wipe dust
    water pick pull push check touch sit sitting set place return finish halt pause back can
""")
"""Verbs, unless a determiner or a phrase comes just before: "exit the room", but "the exit sign"."""

COMMANDS = _words("""
    walk walking turn turning stop stopping wait waiting exit exiting pass passing head heading facing
    standing looking leading crossing
""")
"""Verbs even after a noun, since instructions often lack their commas: "at the sofa turn left"."""

NOT_THINGS = _words("""
    left right lefts rights front back side sides end ends top bottom middle center centre edge corner foot
    base way direction half part rest length distance bit little while moment time times turn turns u-turn
    degree degrees feet meter meters metre metres pace paces point destination goal position spot place stop
    hand left-hand right-hand slight sharp hard immediate first second third fourth last final far farthest
    furthest nearest closest leftmost rightmost one ones two three four five six seven eight nine ten couple
    pair set north south east west o'clock start beginning walk move look head journey task route ninety
""")
"""Words that name no landmark at the end of a phrase: "the far end", but "the end table"."""

NOUNS_LIKE_VERBS = _words("""
    painting railing landing ceiling opening building drawing carving awning siding flooring seating shelving
    lighting bedding clothing molding moulding paneling panelling carpeting dining living ring swing wing
    string bed shed daybed sled assembly family lily butterfly
""")
"""Nouns that end as participles and adverbs do."""

INDIC_WORDS = _words("""
    का के की को में से पर तक ने और या तो ही भी कि जो एक दो तीन यह वह ये वे इस उस इन उन है हैं हो था थी थे हुए हुआ हुई अब फिर
    तब जब बाद पहले आगे पीछे ऊपर नीचे अंदर अन्दर बाहर पास सामने बीच बगल ओर तरफ तरफ़ साथ लिए पार दूर वहीं यहीं वहाँ वहां यहाँ
    यहां जहाँ जहां वाला वाले वाली रहा रहे रही कुछ कर करें करके करते कीजिए कीजिये लें ले आ आएं आइए आकर आते आना जा जाएं जाएँ जाइए
    जाइये जाओ जाना जाकर जाते जाने जाए जाये जायें जैसे होकर होते बाएं बाएँ बायें बाईं बाई बायीं दाएं दाएँ दायें दाईं दाई दायीं
    ఒక రెండు మరియు ఆ ఈ అది ఇది నుండి నుంచి లో కి కు తో పై గుండా వైపు వరకు ఇప్పుడు తర్వాత తరువాత అలాగే మళ్ళీ కొంచెం కొద్దిగా
""")

INDIC_STEMS = tuple(
    _words("""
    आप अपन उसक इसक उसस मुड़ मुड रुक बढ़ बढ चल निकल घूम देख दिख पहुँच पहुंच चढ़ उतर खड़ सीध दाहिन थोड़ होग होंग मिल प्रवेश
    మీ అక్కడ ఇక్కడ దాని ఎడమ కుడి వైపు ముందు వెనుక వెనక పక్క ప్రక్క దగ్గర వద్ద బయట లోపల ఎదురు నేరుగా తిన్నగా మధ్య పైకి కింద క్రింద
    వెళ్ళ వెళ్ల వెళ తిరగ తిరిగ తిరుగ ఆగ నడవ నడిచ నడుచ దాట ఎక్క దిగ చూడ చూస కనిపి కనబడ ఉంట ఉంద ఉన్న వచ్చ రండి చేర ప్రవేశి నిలబడ
""")
)
"""Hindi and Telugu pronouns, directions and verbs of motion, which take many endings."""
