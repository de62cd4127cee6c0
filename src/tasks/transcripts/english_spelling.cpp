#include "tasks/transcripts/english_spelling.h"

#include "base/text.h"

namespace headroom {
namespace {

// In each of the stems, the last `british` becomes `american`. A stem may stand anywhere in a word,
// unless a ^ ties it to the start or a $ to the end.
struct SpellingRule {
  std::string_view british;
  std::string_view american;
  Texts stems;
};

std::vector<SpellingRule> spelling_rules() {
  return {
      {"our", "or",
       words("^arbour ardour armour behaviour candour clamour colour demeanour endeavour favour "
             "fervour flavour enamour harbour honour humour labour neighbour odour parlour rancour "
             "rigour rumour saviour savour splendour succour tumour valour vapour vigour")},
      {"re", "er",
       words(
           "calibre centre$ centres centref centrep fibre litre lustre meagre metre mitre ochre$ "
           "goitre reconnoitre sabre$ sabres saltpetre sceptre sepulchre sombre spectre theatre")},
      {"red", "ered", words("centred")},
      {"ring", "ering", words("centring")},
      {"oeuvre", "euver", words("manoeuvre$ manoeuvres")},
      {"oeuvr", "euver", words("manoeuvr")},
      {"c", "s", words("defenc licenc offenc pretenc")},
      {"s", "c", words("practis")},
      {"s", "z",
       words("analyse analysing breathalys catalyse catalysing paralyse paralysing ^cosy ^cosi")},
      {"ogue", "og",
       words("analogue catalogue$ catalogues dialogue epilogue monologue prologue travelogue")},
      {"ogu", "og", words("catalogu")},
      {"mme", "m", words("gramme$ grammes")},
      {"ll", "l",
       words("barrell bedevill carolle carolli cudgell embowell gruell imperill squirrell trammell "
             "trialle trialli tranquilli weasell woolly bevell cancelle cancelli channell chisell "
             "councillor counsell cruelle dialle dialli dishevell duell enamell equalle equalli "
             "fuell funnell gravelled grovell initialle initialli jewelle labell levell libell "
             "marshalle marshalli marvell modell panell parcell pedalle pedalli pencill pummell "
             "quarrell ravell refuell revelle revelli rivall shovell shrivell signalle signalli "
             "snivell snorkell spiralle spiralli stencill swivell tassell totalle totalli towell "
             "tunnell woolle yodell")},
      {"l", "ll",
       words("^appal$ ^appals distil$ distils enrol$ enrols enrolm enthral$ enthrals fulfil$ "
             "fulfils fulfilm instalm instil$ instils skilf ^wilfu")},
      {"ae", "e",
       words("aemi anaesth aeon archaeo caesarean faec gynaec haem mediaev paed palaeo")},
      {"oe", "e", words("diarrhoea foet homoeo ^oedem ^oesoph ^oestro")},
      {"ou", "o", words("mould moult smould")},
      {"ough", "ow", words("plough")},
      {"augh", "af", words("draught")},
      {"que", "ck", words("cheque$ cheques chequeb")},
      {"qu", "ck", words("^chequer")},
      {"ph", "f", words("sulph")},
      {"sc", "sk", words("sceptic")},
      {"e", "a", words("^grey$ ^greys ^greyed ^greying ^greyish")},
      {"y", "i", words("^tyre$ ^tyres syphon ^cypher")},
      {"y", "a", words("pyj")},
      {"k", "c", words("^kerb$ ^kerbs")},
      {"ero", "ir", words("aeroplane aerofoil")},
      {"ium", "um", words("aluminium")},
      {"e", "i", words("artef")},
      {"gaol", "jail", words("gaol")},
      {"ou", "u", words("moustach")},
      {"ey", "y", words("storey$")},
      {"eys", "ies", words("storeys")},
      {"ery", "ry", words("jewelery")},
      {"ei", "i", words("^ageing")},
      {"xe", "x", words("^axe$ annexe$")},
      {"tte", "t", words("omelette")},
      {"ne", "", words("^tonne")},
      {"c", "k", words("^disc$ ^discs$")},
      {"ge", "g", words("judgement")},
      {"ke", "k", words("likeable")},
      {"pp", "p", words("worshipp")},
      {"gg", "g", words("waggon")},
      {"x", "ct", words("connexion inflexion")},
      {"gh", "g", words("yoghurt")}};
}

// Nearly every verb in -ise has one of these before its ending, and few other words do.
bool takes_ize(std::string_view stem) {
  static const Texts endings = words(
      "al an ar as at en er et gn ic id il im in iv it nd od og ol om on or ot pt ph rd rg rn th "
      "ur ut em es eg ac ag am ct ys iv ob os yd el ir ll mn nn un yt");
  static const Texts others =
      words("an ar cer chem dem den el moonr prem prom comprom sunr treat val pract merchand");
  return stem.size() > 3 && contains(endings, stem.substr(stem.size() - 2)) &&
         none_of(others, [&](const std::string& other) {
           return stem == other || (other.size() > 3 && stem.ends_with(other));
         });
}

}  // namespace

std::string american_spelling(std::string word) {
  static const std::vector<SpellingRule> rules = spelling_rules();
  static const Texts verb_endings =
      words("e ed er ers es ing ingly able ably ation ations ational ance ant");
  word = '^' + word + '$';
  for (const auto& [british, american, stems] : rules) {
    for (const std::string& stem : stems) {
      if (const size_t at = word.find(stem); at != std::string::npos)
        word.replace(at + stem.rfind(british), british.size(), american);
    }
  }
  word = word.substr(1, word.size() - 2);
  for (const std::string& ending : verb_endings) {
    if (!word.ends_with("is" + ending)) continue;
    const size_t stem_size = word.size() - ending.size() - 2;
    if (takes_ize(std::string_view(word).substr(0, stem_size))) word[stem_size + 1] = 'z';
  }
  return word;
}

}  // namespace headroom
