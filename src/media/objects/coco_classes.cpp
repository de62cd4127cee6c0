#include "media/objects/coco_classes.h"

#include "base/text.h"
#include "base/unicode.h"

namespace headroom {

const Categories& coco_categories() {
  static const Categories categories = [] {
    constexpr std::string_view names =
        "person,bicycle,car,motorcycle,airplane,bus,train,truck,boat,traffic light,fire hydrant,,"
        "stop sign,parking meter,bench,bird,cat,dog,horse,sheep,cow,elephant,bear,zebra,giraffe,,"
        "backpack,umbrella,,,handbag,tie,suitcase,frisbee,skis,snowboard,sports ball,kite,"
        "baseball bat,baseball glove,skateboard,surfboard,tennis racket,bottle,,wine glass,cup,"
        "fork,knife,spoon,bowl,banana,apple,sandwich,orange,broccoli,carrot,hot dog,pizza,donut,"
        "cake,chair,couch,potted plant,bed,,dining table,,,toilet,,tv,laptop,mouse,remote,keyboard,"
        "cell phone,microwave,oven,toaster,sink,refrigerator,,book,clock,vase,scissors,teddy bear,"
        "hair drier,toothbrush";
    Categories all;
    int64_t number = 1;
    for (const std::string& name : split(names, ',')) {
      if (!name.empty()) all[number] = name;
      ++number;
    }
    return all;
  }();
  return categories;
}

std::string class_key(std::string_view name) {
  // Darknet's and Pascal VOC's, then Open Images'.
  static const std::map<std::string, std::string> synonyms = {
      {"motorbike", "motorcycle"}, {"aeroplane", "airplane"},      {"sofa", "couch"},
      {"tvmonitor", "tv"},         {"television", "tv"},           {"mobilephone", "cellphone"},
      {"doughnut", "donut"},       {"houseplant", "pottedplant"},  {"computerkeyboard", "keyboard"},
      {"remotecontrol", "remote"}, {"microwaveoven", "microwave"}, {"hairdryer", "hairdrier"}};
  std::string key = folded(name);
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return synonyms.contains(key) ? synonyms.at(key) : key;
}

}  // namespace headroom
